"""From files to batches: the data set interface, decoding, the frame cache and the feed."""
