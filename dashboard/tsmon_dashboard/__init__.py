"""The Streamlit dashboard, and the Plotly figures that reports share with it."""
