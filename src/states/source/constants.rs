//! Literals, and the constants of Direct3D's and Vulkan's headers.

use crate::{
    case::json,
    desc::{BlendOp, Enumeration, Factor, LogicOp, TARGET_SLOTS, WRITE_ALL, vulkan},
    format::Format,
};

/// The value of an integer literal.
pub(super) fn literal(text: &str) -> Option<i64> {
    let text = text.to_ascii_lowercase().replace('\'', "");
    let (sign, text) = text.strip_prefix('-').map_or((1, text.trim_start_matches('+')), |rest| (-1, rest));
    let digits = text.trim_end_matches(['u', 'l', 'z']);
    let (radix, digits) = match digits.split_at_checked(2) {
        Some(("0x", rest)) => (16, rest),
        Some(("0b", rest)) => (2, rest),
        _ if digits.starts_with('0') => (8, digits),
        _ => (10, digits),
    };
    i64::from_str_radix(digits, radix).ok().map(|number| sign * number)
}

fn member<E: Enumeration>(name: &str, prefix: &str) -> Option<i64> {
    let name = name.strip_prefix(prefix)?;
    E::ALL.iter().find(|member| member.name() == name).map(|member| member.number().into())
}

fn direct3d(name: &str) -> Option<i64> {
    Some(match name {
        "COLOR_WRITE_ENABLE_RED" => 1,
        "COLOR_WRITE_ENABLE_GREEN" => 2,
        "COLOR_WRITE_ENABLE_BLUE" => 4,
        "COLOR_WRITE_ENABLE_ALPHA" => 8,
        "COLOR_WRITE_ENABLE_ALL" => WRITE_ALL.into(),
        "SIMULTANEOUS_RENDER_TARGET_COUNT" => TARGET_SLOTS as i64,
        "DEFAULT_SAMPLE_MASK" => u32::MAX.into(),
        _ => member::<BlendOp>(name, "BLEND_OP_")
            .or_else(|| member::<Factor>(name, "BLEND_"))
            .or_else(|| member::<LogicOp>(name, "LOGIC_OP_"))?,
    })
}

/// Vulkan's own number for a constant.
fn of_vulkan(name: &str) -> Option<i64> {
    let index = if name.starts_with("VK_BLEND_FACTOR_") {
        let factor = json::named::<Factor>(name).ok()?;
        vulkan::FACTORS.iter().position(|&it| it == factor)
    } else if name.starts_with("VK_BLEND_OP_") {
        let op = json::named::<BlendOp>(name).ok()?;
        vulkan::BLEND_OPS.iter().position(|&it| it == op)
    } else {
        let channel = name.strip_prefix("VK_COLOR_COMPONENT_")?.strip_suffix("_BIT")?;
        ["R", "G", "B", "A"].iter().position(|&it| it == channel).map(|bit| 1 << bit)
    };
    index.map(|index| index as i64)
}

/// The value of a constant from the headers.
pub(super) fn named(name: &str) -> Option<i64> {
    match name {
        "FALSE" | "VK_FALSE" | "DXGI_FORMAT_UNKNOWN" => Some(0),
        "TRUE" | "VK_TRUE" => Some(1),
        "UINT_MAX" | "UINT32_MAX" => Some(u32::MAX.into()),
        _ => match ["D3D10_", "D3D11_", "D3D12_"].iter().find_map(|prefix| name.strip_prefix(prefix)) {
            Some(rest) => direct3d(rest),
            None => member::<Format>(name, "DXGI_FORMAT_").or_else(|| of_vulkan(name)),
        },
    }
}

/// The result of a binary operator, as C's `int` and `unsigned` agree on it.
pub(super) fn apply(operator: &str, left: i64, right: i64) -> Option<i64> {
    Some(match operator {
        "|" => left | right,
        "&" => left & right,
        "^" => left ^ right,
        "+" => left.checked_add(right)?,
        "-" => left.checked_sub(right)?,
        "*" => left.checked_mul(right)?,
        "<<" if (0..32).contains(&right) => left.checked_mul(1 << right)?,
        _ if left < 0 || right < 0 => return None,
        ">>" if right < 32 => left >> right,
        "/" => left.checked_div(right)?,
        "%" => left.checked_rem(right)?,
        "==" => (left == right).into(),
        "!=" => (left != right).into(),
        "<" => (left < right).into(),
        "<=" => (left <= right).into(),
        ">" => (left > right).into(),
        ">=" => (left >= right).into(),
        _ => return None,
    })
}

/// A number as a variable of a type holds it, or as a cast to that type leaves it.
pub(super) fn converted(type_name: &str, number: i64) -> i64 {
    match type_name {
        "bool" => (number != 0).into(),
        "UINT8" | "BYTE" | "UCHAR" | "uint8_t" | "std::uint8_t" | "unsigned char" => number & 0xff,
        _ => number,
    }
}

/// Whether a name is that of an integer type, so that calling it is a cast.
pub(super) fn is_integer_type(name: &str) -> bool {
    let name = name.trim_start_matches("std::");
    let of_direct3d = name.starts_with("D3D1")
        && name
            .get(6..)
            .is_some_and(|rest| ["BLEND", "BLEND_OP", "LOGIC_OP", "COLOR_WRITE_ENABLE"].contains(&rest));
    of_direct3d
        || ["BOOL", "BYTE", "UINT", "UINT8", "bool", "int", "uint8_t", "uint32_t", "unsigned"].contains(&name)
}
