"""From the study that the user gave to one in which every factor is named."""
