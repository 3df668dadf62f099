"""Plotly figures and offline pages. Nothing here imports Streamlit, so reports can use it all."""
