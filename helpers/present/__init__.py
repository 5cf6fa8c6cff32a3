"""What a chapter shows: sentences, tables and figures, and the numbers behind them for results.json."""
