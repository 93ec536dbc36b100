"""Log Gram matrices, kernel shaping and the low-rank form."""
