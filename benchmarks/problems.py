"""A generator of fitting problems: many families, any units, offsets, uneven x and noise."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from fitcore.formula import evaluate_expression, parse_formula
from fitcore.formula.program import evaluate

# Each family is a formula, a layout of x and its true values. In those, x starts at O and spans L,
# y is of size Y, and every [low, high] is a uniform draw. Layouts: "zero" starts at 0, "positive"
# a little above, "near" within a few spans of 0, "far" up to 1,000 spans away, "log" covers decades.
FAMILIES = {
    "decay": ("a*exp(-x/tau) + c", "near", "tau=L*[0.08,0.8]; a=Y*exp(O/tau); c=Y*[-2,2]"),
    "growth": ("a*exp(k*x)", "near", "k=[1,6]/L; a=Y*exp(-k*O)"),
    "rise": ("a*(1 - exp(-k*x))", "zero", "k=[1,12]/L; a=Y"),
    "two decays": ("a*exp(-x/s) + b*exp(-x/t) + c", "zero", "s=L*[0.02,0.06]; t=L*[0.2,0.5]; a=Y; b=Y*[0.4,2]; c=Y*[-1,1]"),
    "stretched": ("a*exp(-(x/tau)^b) + c", "zero", "tau=L*[0.1,0.4]; b=[0.4,2.5]; a=Y; c=Y*[0,1]"),
    "absorption": ("a*(exp(-k*x) - exp(-m*x))", "zero", "k=[1,4]/L; m=[10,40]/L; a=Y"),
    "power": ("a*x^b + c", "positive", "b=[0.3,3]*sign([-1,1]); a=Y/L^b; c=Y*[-1,1]"),
    "shifted power": ("a*(x + s)^b", "zero", "s=L*[0.02,0.3]; b=[-2,-0.4]; a=Y/s^b"),
    "cut-off power": ("a*x^b*exp(-x/c)", "positive", "b=[0.5,4]; c=L*[0.05,0.2]; a=Y/c^b"),
    "logarithm": ("a*ln(x - s) + c", "far", "s=O - L*[0.01,0.4]; a=Y; c=Y*[-2,2]"),
    "saturation": ("v*x/(k + x)", "zero", "k=L*[0.02,0.6]; v=Y"),
    "inhibition": ("v*x/(k + x + x^2/m)", "zero", "k=L*[0.02,0.1]; m=L*[0.2,1]; v=Y"),
    "two sites": ("a*x/(k + x) + b*x/(m + x)", "log", "k=L*[0.0005,0.002]; m=L*[0.05,0.2]; a=Y; b=Y*[0.5,2]"),
    "hill": ("v*x^n/(k^n + x^n)", "zero", "k=L*[0.15,0.6]; n=[0.8,5]; v=Y"),
    "four-parameter logistic": ("d + (a - d)/(1 + (x/c)^b)", "log", "c=L*10^[-3,-1]; b=[0.6,3]; a=Y; d=Y*[-0.3,0.3]"),
    "five-parameter logistic": ("d + (a - d)/(1 + (x/c)^b)^g", "log", "c=L*10^[-2.7,-1.5]; b=[1,2.5]; g=[0.5,2]; a=Y; d=Y*[0,0.3]"),
    "logistic": ("a/(1 + exp(-k*(x - m))) + c", "far", "m=O + L*[0.2,0.8]; k=[6,60]/L*sign([-1,1]); a=Y; c=Y*[-1,1]"),
    "logistic by ratio": ("a/(1 + b*exp(-k*x))", "near", "k=[6,16]/L; b=exp(k*(O + L*[0.3,0.7])); a=Y"),
    "gompertz": ("a*exp(-exp(b - k*x))", "far", "k=[5,20]/L; b=k*(O + L*[0.2,0.6]); a=Y"),
    "richards": ("a*(1 + v*exp(-k*(x - m)))^(-1/v)", "far", "k=[8,20]/L; m=O + L*[0.3,0.6]; v=[0.5,3]; a=Y"),
    "error function": ("a*erf((x - m)/w) + b*x + c", "far", "m=O + L*[0.2,0.8]; w=L*[0.02,0.15]; a=Y; b=Y/L*[-1,1]; c=-b*O"),
    "two steps": ("a*tanh((x - m)/v) + b*tanh((x - n)/w) + c", "far", "m=O + L*[0.15,0.4]; n=O + L*[0.6,0.85]; v=L*[0.02,0.08]; w=L*[0.02,0.08]; a=Y; b=Y*[0.4,1]*sign([-1,1]); c=Y"),
    "gaussian": ("a*exp(-(x - m)^2/(2*s^2)) + c", "far", "m=O + L*[0.1,0.9]; s=L*[0.015,0.2]; a=Y*sign([-1,2]); c=Y*[-3,3]"),
    "lorentzian": ("a*g^2/((x - m)^2 + g^2) + b*x + c", "far", "m=O + L*[0.1,0.9]; g=L*[0.015,0.15]; a=Y; b=Y/L*[-1,1]; c=-b*O"),
    "voigt": ("a*voigt(x - m, s, g) + c", "far", "m=O + L*[0.3,0.7]; s=L*[0.03,0.06]; g=L*[0.02,0.06]; a=Y*L/5; c=Y*[0,1]"),
    "log-normal": ("a/x*exp(-(ln(x) - m)^2/(2*s^2))", "positive", "m=ln(L*[0.15,0.5]); s=[0.2,0.7]; a=Y*L"),
    "tailed peak": ("a*exp(-(x - m)/t)*erfc(-(x - m)/s)", "far", "m=O + L*[0.2,0.5]; s=L*[0.03,0.08]; t=L*[0.08,0.2]; a=Y"),
    "two peaks": ("a*exp(-((x - m)/v)^2) + b*exp(-((x - n)/w)^2) + c", "far", "m=O + L*[0.15,0.45]; n=m + L*[0.12,0.4]; v=L*[0.03,0.09]; w=L*[0.03,0.09]; a=Y; b=Y*[0.3,2]; c=Y*[-1,1]"),
    "three peaks": ("a/(1 + ((x - m)/u)^2) + b/(1 + ((x - n)/v)^2) + c/(1 + ((x - p)/w)^2) + d", "far", "m=O + L*[0.1,0.3]; n=O + L*[0.4,0.6]; p=O + L*[0.7,0.9]; u=L*[0.02,0.06]; v=L*[0.02,0.06]; w=L*[0.02,0.06]; a=Y; b=Y*[0.4,2]; c=Y*[0.4,2]; d=Y*[0,1]"),
    "fano": ("a*(q + (x - m)/g)^2/(1 + ((x - m)/g)^2) + c", "far", "m=O + L*[0.3,0.7]; g=L*[0.02,0.1]; q=[0.5,3]*sign([-1,1]); a=Y; c=Y*[0,1]"),
    "resonance": ("a/sqrt((w^2 - x^2)^2 + (g*x)^2)", "positive", "w=L*[0.3,0.8]; g=w*[0.05,0.4]; a=Y*w*g"),
    "sine": ("a*sin(w*x + p) + c", "far", "w=2*pi*[1,14]/L; p=[-3,3]; a=Y; c=Y*[-3,3]"),
    "sine on a slope": ("a*cos(2*pi*(x - s)/T) + b*x + c", "near", "T=L/[2,12]; s=O + T*[0,1]; a=Y; b=Y/L*[-8,8]; c=Y"),
    "damped sine": ("a*exp(-x/t)*sin(2*pi*f*x + p) + c", "zero", "f=[2,12]/L; t=L*[0.15,1]; p=[-3,3]; a=Y; c=Y*[-1,1]"),
    "oscillator": ("a*exp(-z*w*x)*cos(w*sqrt(1 - z^2)*x + p)", "zero", "w=2*pi*[3,10]/L; z=[0.02,0.15]; p=[-3,3]; a=Y"),
    "two tones": ("a*sin(v*x + p) + b*sin(w*x + q)", "near", "v=2*pi*[2,7]/L; w=v + 2*pi*[1,7]/L; p=[-3,3]; q=[-3,3]; a=Y; b=Y*[0.3,1]"),
    "chirp": ("a*sin(w*x + k*x^2 + p)", "zero", "w=2*pi*[1,5]/L; k=2*pi*[0.5,4]/L^2; p=[-3,3]; a=Y"),
    "wave packet": ("a*exp(-((x - m)/s)^2)*cos(k*x + p)", "near", "m=O + L*[0.3,0.7]; s=L*[0.1,0.25]; k=2*pi*[5,14]/L; p=[-3,3]; a=Y"),
    "single slit": ("a*sinc(k*(x - m))^2 + c", "far", "m=O + L*[0.3,0.7]; k=[10,40]/L; a=Y; c=Y*[0,0.2]"),
    "polariser": ("a*cos(k*x - p)^2 + c", "zero", "k=pi*[1,8]/L; p=[0,3]; a=Y; c=Y*[0,1]"),
    "rational": ("(a + b*x + c*x^2)/(1 + d*x + f*x^2)", "zero", "a=Y*[-1,1]; b=Y/L*[2,9]; c=Y/L^2*[-9,9]; d=[-3,3]/L; f=[8,30]/L^2"),
    "reciprocal": ("1/(a + b*x^n)", "positive", "a=1/Y; n=[1,3]; b=a*[3,30]/L^n"),
    "arrhenius": ("a*exp(-E/(8.314*x))", "near+", "E=8.314*[2,8]*O*(O + L)/L; a=Y*exp(E/8.314/(O + L))"),
    "black body": ("a/x^5/(exp(b/x) - 1)", "positive", "b=L*[0.7,2]; a=Y*b^5/20"),
    "hinge": ("a + b*x + c*max(x - m, 0)", "far", "m=O + L*[0.2,0.8]; b=Y/L*[-1,1]; a=-b*O; c=Y/L*[2,5]*sign([-1,1])"),
    "delayed rise": ("c + a*(1 - exp(-max(x - m, 0)/t))", "far", "m=O + L*[0.1,0.5]; t=L*[0.05,0.3]; a=Y; c=Y*[-1,1]"),
    "catenary": ("a*cosh((x - m)/w) + c", "far", "m=O + L*[0.2,0.8]; w=L*[0.15,0.4]; a=Y; c=Y*[-2,2]"),
    "compound interest": ("a*(1 + r)^(x/s0)", "zero", "s0=L/[5,50]; r=[0.02,0.1]; a=Y"),
}  # fmt: skip


@dataclass(frozen=True)
class Generated:
    family: str
    formula: str
    x: np.ndarray
    y: np.ndarray
    truth: dict[str, float]


def _layout(
    kind: str, rng: np.random.Generator, span: float, count: int
) -> tuple[np.ndarray, float]:
    share = np.linspace(0, 1, count) if rng.random() < 0.5 else rng.random(count)
    origin = (
        span
        * {
            "zero": 0.0,
            "log": 0.0,
            "positive": rng.uniform(0.03, 0.1),
            "near": rng.uniform(-3, 3),
            "near+": rng.uniform(0.5, 4),
            "far": rng.choice([-1, 0, 1, 1]) * 10 ** rng.uniform(-1, 3),
        }[kind]
    )
    x = span * 10 ** (4 * share - 4) if kind == "log" else origin + span * share
    return rng.permutation(x), origin


def _true_values(
    recipe: str, known: dict[str, float], rng: np.random.Generator
) -> dict[str, float]:
    for line in recipe.split(";"):
        name, text = line.strip().split("=")
        while "[" in text:
            before, rest = text.split("[", 1)
            bounds, after = rest.split("]", 1)
            text = f"{before}({rng.uniform(*map(float, bounds.split(',')))!r}){after}"
        known[name] = float(evaluate_expression(text, known))
    return known


def generate(
    family: str, seed: int, families: dict = FAMILIES, count: int = 0, noise: float = 0
) -> Generated:
    formula, layout, recipe = families[family]
    rng = np.random.default_rng([seed, *family.encode()])
    span, size = 10 ** rng.uniform(-9, 9, 2)
    x, origin = _layout(layout, rng, span, count or rng.choice([60, 100, 150, 250, 600]))
    known = _true_values(recipe, {"O": origin, "L": span, "Y": size}, rng)
    truth = {name: known[name] for name in parse_formula(formula).parameters}
    clean = evaluate_expression(formula, {**truth, "x": x})
    noise = np.std(clean) * (noise or 10 ** rng.uniform(-3, -1))
    return Generated(family, formula, x, clean + rng.normal(0, noise, len(x)), truth)


def best_known_rss(problem: Generated) -> float:
    """The minimum that SciPy reaches from the true values, which the search never sees."""
    tree, truth = parse_formula(problem.formula).tree, np.array(list(problem.truth.values()))
    size = np.std(problem.y)

    def residuals(ratios: np.ndarray) -> np.ndarray:
        values = dict(zip(problem.truth, truth * ratios, strict=True))
        model = evaluate(tree, {**values, "x": problem.x})
        return np.nan_to_num((model - problem.y) / size, nan=1e6, posinf=1e6, neginf=-1e6)

    with np.errstate(all="ignore"):
        found = least_squares(residuals, np.ones(len(truth)), method="lm", ftol=1e-12, xtol=1e-14)
    return 2 * found.cost * size**2
