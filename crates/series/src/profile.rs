//! The choice between gemelo's methods and those of the papers.

use serde::{Deserialize, Serialize};

/// Which method to follow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Profile {
    /// The paper's, with the changes that real recordings need.
    #[default]
    Default,
    /// The paper's to the letter.
    Paper,
}
