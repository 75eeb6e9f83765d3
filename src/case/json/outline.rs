//! What can be told of a text from its tokens, even if it is cut short.

use jsonc_parser::{Scanner, ScannerOptions, tokens::Token};

/// Each token but comments, with its offset and the number of lists and objects around it.
fn tokens(text: &str) -> impl Iterator<Item = (Token<'_>, usize, usize)> {
    let (mut scanner, mut depth) = (Scanner::new(text, &ScannerOptions::default()), 0_usize);
    let all = std::iter::from_fn(move || {
        let token = scanner.scan().ok()??;
        depth = depth.saturating_sub(matches!(token, Token::CloseBrace | Token::CloseBracket).into());
        let around = depth;
        depth += usize::from(matches!(token, Token::OpenBrace | Token::OpenBracket));
        Some((token, scanner.token_start(), around))
    });
    all.filter(|(token, ..)| !matches!(token, Token::CommentLine(_) | Token::CommentBlock(_)))
}

/// Whether a text opens with an object, a list or `null`, or is blank.
pub fn starts_as_json(text: &str) -> bool {
    let first = tokens(text).next().map(|(token, ..)| token);
    matches!(first, Some(Token::OpenBrace | Token::OpenBracket | Token::Null)) || text.trim().is_empty()
}

/// The keys of a text's first object.
pub fn first_keys(text: &str) -> Vec<String> {
    let mut rest = tokens(text).skip_while(|(token, ..)| *token != Token::OpenBrace);
    let Some((.., outside)) = rest.next() else { return Vec::new() };
    let inside = rest.take_while(|&(.., depth)| depth > outside).filter(|&(.., depth)| depth == outside + 1);
    let key = |pair: &[(Token, usize, usize)]| match pair {
        [(Token::String(key), ..), (Token::Colon, ..)] => Some(key.to_string()),
        _ => None,
    };
    Vec::from_iter(inside).windows(2).filter_map(key).collect()
}

/// The line on which each item starts, in a text that is one list.
pub fn item_lines(text: &str) -> Vec<usize> {
    let ends = [Token::Comma, Token::CloseBrace, Token::CloseBracket];
    let (mut line, mut counted) = (1, 0);
    let starts = tokens(text).filter(|(token, _, depth)| *depth == 1 && !ends.contains(token));
    let line_at = |(_, offset, _)| {
        line += text[counted..offset].matches('\n').count();
        counted = offset;
        line
    };
    starts.map(line_at).collect()
}
