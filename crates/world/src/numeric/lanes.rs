//! Many numbers that go through the same arithmetic side by side, which compiles to vector instructions.

use std::ops::{Add, AddAssign, Mul, Neg, Sub, SubAssign};

/// One 512-bit register, or two of 256 bits.
pub(crate) const LANES: usize = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(align(64))]
pub(crate) struct Lanes(pub(crate) [f32; LANES]);

#[expect(
    clippy::needless_range_loop,
    reason = "counted loops are inlined and vectorised even in builds that optimise less"
)]
impl Lanes {
    pub(crate) const ZERO: Self = Self::all(0.0);

    #[inline(always)]
    pub(crate) const fn all(value: f32) -> Self {
        Self([value; LANES])
    }

    #[inline(always)]
    pub(crate) fn of(mut value: impl FnMut(usize) -> f32) -> Self {
        let mut values = [0.0; LANES];
        for lane in 0..LANES {
            values[lane] = value(lane);
        }
        Self(values)
    }

    #[inline(always)]
    pub(crate) fn map(self, change: impl Fn(f32) -> f32) -> Self {
        Self::of(|lane| change(self.0[lane]))
    }

    #[inline(always)]
    pub(crate) fn zip(self, other: Self, join: impl Fn(f32, f32) -> f32) -> Self {
        Self::of(|lane| join(self.0[lane], other.0[lane]))
    }

    #[inline(always)]
    pub(crate) fn clamp(self, low: f32, high: f32) -> Self {
        self.map(|value| if value > low { value } else { low })
            .map(|value| if value < high { value } else { high })
    }

    /// Itself where `tested` lies strictly between the two ends, and 0 elsewhere.
    #[inline(always)]
    pub(crate) fn where_between(self, tested: Self, low: f32, high: f32) -> Self {
        self.zip(tested, |value, tested| {
            if (tested > low) & (tested < high) {
                value
            } else {
                0.0
            }
        })
    }

    pub(crate) fn sum(self) -> f32 {
        self.0.iter().sum()
    }
}

macro_rules! operator {
    ($name:ident, $method:ident, $sign:tt) => {
        impl $name for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.zip(other, |a, b| a $sign b)
            }
        }

        impl $name<f32> for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: f32) -> Self {
                self.map(|a| a $sign other)
            }
        }
    };
}
operator!(Add, add, +);
operator!(Sub, sub, -);
operator!(Mul, mul, *);

impl Neg for Lanes {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        self.map(|value| -value)
    }
}

impl AddAssign for Lanes {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Lanes {
    #[inline(always)]
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}
