# Small batches, for a machine with no GPU.
streams: {source: {batch: 4}}
