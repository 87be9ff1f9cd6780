"""BiMoSG's slow mode: a second, closer look at stored keyframes."""
