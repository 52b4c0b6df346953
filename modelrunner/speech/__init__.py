"""What a recogniser makes of a turn: real transcripts, simulated errors, and their rate."""
