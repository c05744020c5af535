"""What Maxwell and Ampere share: thread state, arithmetic, headers, ABIs, stages and resources."""
