mod corpus;
mod frames;
mod rules;
mod streams;
