"""Decoding, MFCCs and descriptors: from a file to frames."""
