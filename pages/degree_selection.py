from fitcore.figures import figure_for
from pages.parts.charts import show_chart
from pages.parts.current import require_data
from pages.parts.frame import page

with page("Degree selection", ""):
    show_chart(figure_for(require_data("decay").points()), key="chart", alt="The data")
