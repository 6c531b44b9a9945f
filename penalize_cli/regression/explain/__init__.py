"""What a regression learnt: the effect of each predictor, and the loss that it saves, alone and in pairs."""
