//! JSON objects that are not rows but hold them: pages of the X API, exports round a list, and pandas' columns.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde_json::value::RawValue;

use crate::Cell;
use crate::columns::{is_prose, is_text_name, same_name};

/// The keys that hold the posts in a page of the X API and in an archive.
const CONTENTS: [&str; 3] = ["data", "statuses", "tweet"];
/// The other keys of such a page, and of pandas' `orient="table"`.
const ENVELOPE: [&str; 7] = ["includes", "meta", "errors", "matching_rules", "search_metadata", "__twarc", "schema"];

pub(super) type Object = IndexMap<String, Box<RawValue>>;

fn list(json: &RawValue) -> Option<Vec<Object>> {
    serde_json::from_str(json.get()).ok()
}

fn has_wanted(object: &Object, wanted: &[String]) -> bool {
    let is_wanted =
        |key: &String, name: &String| same_name(key, name) || same_name(key, name.split('.').next().unwrap_or(name));
    object.keys().any(|key| wanted.iter().any(|name| is_wanted(key, name)))
}

/// The posts in `object`, if it is a page or an item of an archive.
pub(super) fn posts(object: &Object, wanted: &[String]) -> Option<Vec<Object>> {
    let mut contents = object.iter().filter(|(key, _)| !ENVELOPE.contains(&key.as_str()));
    let mut posts = match (contents.next(), contents.next()) {
        // A search that found nothing.
        (None, _) if object.get("meta")?.get().contains("\"result_count\"") => Vec::new(),
        (Some((key, value)), None) if CONTENTS.contains(&key.as_str()) => list(value).or_else(|| {
            let mut post: Object = serde_json::from_str(value.get()).ok()?;
            // Round a single post, the other keys are about that post.
            let others = object.iter().filter(|(other, _)| *other != key && *other != "includes");
            others.for_each(|(key, value)| _ = post.entry(key.clone()).or_insert(value.clone()));
            let is_named_from_outside = wanted.iter().any(|name| name.starts_with(&format!("{key}.")));
            (!is_named_from_outside).then(|| vec![post])
        })?,
        _ => return None,
    };
    if let Some(includes) = object.get("includes").and_then(|json| serde_json::from_str(json.get()).ok()) {
        join_includes(&mut posts, &includes);
    }
    Some(posts)
}

/// Gives each post its `author`, and a repost the post that it `retweeted`, from those that the page lists by id.
fn join_includes(posts: &mut [Object], includes: &Object) {
    let by_id = |key: &str| -> HashMap<String, Box<RawValue>> {
        let entry =
            |item: Object| Some((item.get("id")?.get().to_owned(), serde_json::value::to_raw_value(&item).ok()?));
        includes.get(key).and_then(|json| list(json)).into_iter().flatten().filter_map(entry).collect()
    };
    let (users, tweets) = (by_id("users"), by_id("tweets"));
    for post in posts {
        let mut references = post.get("referenced_tweets").and_then(|json| list(json)).into_iter().flatten();
        let original = references.find(|it| it.get("type").is_some_and(|kind| kind.get() == "\"retweeted\""));
        let original = original.and_then(|it| tweets.get(it.get("id")?.get()));
        for (key, value) in
            [("author", post.get("author_id").and_then(|id| users.get(id.get()))), ("retweeted", original)]
        {
            if let Some(value) = value {
                post.entry(key.to_owned()).or_insert(value.clone());
            }
        }
    }
}

/// The rows in a file's only object, unless that reads as a row itself.
pub(super) fn rows(object: &Object, wanted: &[String]) -> Option<Vec<Object>> {
    let has_text = object.iter().any(|(key, value)| {
        value.get().starts_with('"') && (is_text_name(key) || is_prose([Cell::Json(value.clone()).text()].into_iter()))
    });
    let mut lists = object.values().filter_map(|value| list(value)).filter(|rows| !rows.is_empty());
    let is_meant = |rows: &Vec<Object>| !has_wanted(object, wanted) && (has_wanted(&rows[0], wanted) || !has_text);
    lists.next().filter(|rows| lists.next().is_none() && is_meant(rows)).or_else(|| by_column(object))
}

/// What pandas writes by default: `{"column": {"0": value, "1": value}}`.
fn by_column(object: &Object) -> Option<Vec<Object>> {
    let mut rows: IndexMap<i64, Object> = IndexMap::new();
    for (column, values) in object {
        for (index, value) in serde_json::from_str::<Object>(values.get()).ok()? {
            rows.entry(index.parse().ok()?).or_default().insert(column.clone(), value);
        }
    }
    Some(rows.into_values().collect()).filter(|rows: &Vec<Object>| !rows.is_empty())
}
