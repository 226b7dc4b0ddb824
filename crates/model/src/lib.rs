//! What rocectl knows about a fabric, and where it learnt it.
