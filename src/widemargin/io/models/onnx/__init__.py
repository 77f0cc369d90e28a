"""Models as ONNX graphs. `export.py` and `transformers.py` load without the onnx extra."""
