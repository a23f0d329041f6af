//! The tokens that an agent has used, and what they cost at the prices in the config.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tokens {
    /// All the input, of which `cached_input` is a part.
    pub input: u64,
    pub cached_input: u64,
    /// All the output, reasoning included.
    pub output: u64,
}

/// Dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prices {
    pub input: f64,
    pub cached_input: f64,
    pub output: f64,
}

impl Tokens {
    pub fn cost_usd(self, prices: Prices) -> f64 {
        let cached = self.cached_input.min(self.input);
        let parts = [
            (self.input - cached, prices.input),
            (cached, prices.cached_input),
            (self.output, prices.output),
        ];
        let costs = parts.map(|(count, price)| count as f64 * price);
        costs.iter().sum::<f64>() / 1e6
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PRICES: Prices = Prices {
        input: 2.0,
        cached_input: 0.5,
        output: 10.0,
    };

    #[test]
    fn cached_input_is_charged_once_at_its_own_price() {
        let tokens = Tokens {
            input: 3_000_000,
            cached_input: 2_000_000,
            output: 100_000,
        };
        assert_eq!(tokens.cost_usd(PRICES), 2.0 + 1.0 + 1.0);
    }

    #[test]
    fn no_more_is_cached_than_was_put_in() {
        let tokens = Tokens {
            input: 1_000_000,
            cached_input: u64::MAX,
            output: 0,
        };
        assert_eq!(tokens.cost_usd(PRICES), 0.5);
    }
}
