"""Tables as people save them: from a file to named columns, and on to a dataset."""
