//! Values and expressions.
