//! The stored form of the domain models.

use gemelo_series::stored::Part;
use gemelo_series::{frozen, stored};
use serde::{Deserialize, Serialize};

use crate::fusion::{self, distil, formula, network};

/// For each fused signal, its formulas, its student and their weights.
#[derive(Default, Serialize, Deserialize)]
pub struct FusionPart {
    pub(super) signals: Vec<Fused>,
}

impl Part for FusionPart {
    const NAME: &'static str = "fusion";
    const VERSION: u32 = 1;

    fn check_constants() {
        frozen! {
            formula::OPERATIONS.map(|(name, ..)| name)[..formula::FIRST_LOGICAL] => [
                "+", "-", "*", "/", "^", "neg", "abs", "sqrt", "exp", "ln", "log10", "sin", "cos", "tanh", "min", "max",
            ],
            formula::MOST_LAG => 100,
            distil::NEAREST => 6,
        }
    }
}

stored! {
    pub(super) struct Fused for crate::Fused {
        signal: String,
        members: Vec<Member>,
        distillation: Option<Distillation>,
        inputs: Vec<Input>,
        seen: Vec<(f64, f64)>,
        formulas: Vec<Option<(Formula, Vec<usize>)>>,
        student: Option<Student>,
    } without [places, offsets];
    struct Member for crate::Member {
        name: String,
        trust: f64,
        error: f64,
        weight: f64,
        is_proven: bool,
        constants: Vec<(String, f64)>,
    };
    struct Input for fusion::Input { signal: String, lag: usize };

    struct Formula for crate::Formula {
        text: String,
        target: String,
        inputs: Vec<Input>,
        constants: Vec<(String, f64)>,
        steps: Vec<Step>,
    };
    enum Step for formula::Step { Number(value: f64), Input(at: usize), Constant(at: usize), Operation(at: usize) };

    struct Distillation for crate::Distillation {
        parameters: usize,
        distance: f64,
        error: f64,
        ensemble_error: f64,
        discriminator_accuracy: f64,
        is_faithful: bool,
    };
    struct Student for distil::Student {
        ranges: Vec<(f64, f64)>,
        scale: (f64, f64),
        generator: Network,
        table: Vec<(Vec<f32>, f64)>,
    };
    struct Network for network::Network { rows: Vec<[f32; 16]> };
}
