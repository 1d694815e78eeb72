"""`select` and `Session`: the selection library, joined to a cluster and a results folder when asked."""
