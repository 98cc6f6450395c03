"""The release, which the package's metadata and every methods sentence name."""

VERSION = "2.0.0"
