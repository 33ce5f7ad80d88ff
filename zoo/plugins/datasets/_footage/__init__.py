"""From a user's videos and pictures to training frames: decode, track, choose and split."""
