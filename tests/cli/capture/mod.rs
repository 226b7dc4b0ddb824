mod corpus;
mod frames;
mod rules;
mod streams;
mod with_check;
