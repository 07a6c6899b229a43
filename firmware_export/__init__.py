"""C headers, quantisation and board projects."""
