"""One module or folder for each format of file. `assembly/parser.py` chooses among them."""
