"""What the pages share. Streamlit treats only scripts directly in pages/ as pages."""
