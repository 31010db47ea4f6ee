"""EnCNN (Jia et al. 2020): a balanced ensemble of small convolutional networks of random design."""
