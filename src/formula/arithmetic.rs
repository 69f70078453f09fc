//! The bounds of a range: whole numbers with `+ - * / ^` and parentheses.

use std::iter::Peekable;
use std::str::Chars;

use crate::model::limits;

type Operator = fn(i64, i64) -> Option<i64>;

/// None if the text is no such sum, divides by zero or overflows.
pub fn evaluate(text: &str) -> Option<i64> {
    let mut letters = text.chars().peekable();
    let value = expression(&mut letters, 0, 0)?;
    letters.next().is_none().then_some(value)
}

fn peek(letters: &mut Peekable<Chars<'_>>) -> Option<char> {
    while letters.next_if(|letter| letter.is_whitespace()).is_some() {}
    letters.peek().copied()
}

/// Reads on for as long as the operators bind at least as tightly as `least`.
fn expression(letters: &mut Peekable<Chars<'_>>, least: u8, depth: usize) -> Option<i64> {
    let first = peek(letters).filter(|_| depth <= limits::NESTING)?;
    let mut value = match letters
        .next_if(|letter| "(-".contains(*letter))
        .map(|_| first)
    {
        Some('-') => expression(letters, 3, depth + 1)?.checked_neg()?,
        Some(_) => expression(letters, 0, depth + 1).filter(|_| letters.next() == Some(')'))?,
        None => std::iter::from_fn(|| letters.next_if(char::is_ascii_digit))
            .collect::<String>()
            .parse()
            .ok()?,
    };
    loop {
        let (binds, right, apply): (u8, u8, Operator) = match peek(letters) {
            Some('+') => (1, 2, i64::checked_add),
            Some('-') => (1, 2, i64::checked_sub),
            Some('*') => (2, 3, i64::checked_mul),
            Some('/') => (2, 3, i64::checked_div),
            Some('^') => (3, 3, |base, power| base.checked_pow(power.try_into().ok()?)),
            _ => return Some(value),
        };
        if binds < least {
            return Some(value);
        }
        letters.next();
        value = apply(value, expression(letters, right, depth + 1)?)?;
    }
}

#[cfg(test)]
mod tests {
    use super::evaluate;

    #[test]
    fn follows_precedence_and_refuses_the_rest() {
        for (text, value) in [
            ("1 + 2*3", 7),
            ("(1+2)*3", 9),
            ("2^3^2", 512),
            ("-2^2", -4),
            ("10-3-2", 5),
            ("7/2", 3),
        ] {
            assert_eq!(evaluate(text), Some(value), "{text}");
        }
        for text in ["", "1/0", "2^99", "(1", "1 2", "x", &"(".repeat(100_000)] {
            assert_eq!(evaluate(text), None, "{text}");
        }
    }
}
