//! Plans, batches and formula files, as people write them.

pub mod batch;
pub mod formulas;
pub mod graph_plan;
pub mod markdown;
pub mod outline;
pub mod sheet;
