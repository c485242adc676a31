"""The results as one web page, which needs no network and no server."""
