//! Workflow definitions and their readers.
