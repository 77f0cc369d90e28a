"""Models as ONNX graphs. Only `export.py` may be imported without the onnx extra."""
