"""Results as they leave: equations, summaries, reports, workbooks and project files."""
