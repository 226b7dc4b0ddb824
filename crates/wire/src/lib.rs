//! Frame codecs and capture summaries.
