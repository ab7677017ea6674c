//! Links within the repository.

use super::page::{Page, root};

/// As GitHub makes it of a heading.
fn anchor(heading: &str) -> String {
    let kept = heading.chars().filter(|letter| letter.is_alphanumeric() || " -_".contains(*letter));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let (pages, mut broken) = (Page::all(), Vec::new());
    let place = |page: &Page| root().join(&page.path).canonicalize().unwrap();
    for page in &pages {
        for link in page.links.iter().filter(|link| !link.contains("://")) {
            let (file, fragment) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { place(page) } else { place(page).with_file_name(file) };
            let has_heading = |target| {
                let mut headings =
                    pages.iter().filter(|page| place(page) == target).flat_map(|page| &page.headings);
                fragment.is_empty() || headings.any(|heading| anchor(heading) == fragment)
            };
            if !target.canonicalize().is_ok_and(has_heading) {
                broken.push(format!("{}: {link}", page.path));
            }
        }
    }
    assert!(broken.is_empty(), "these lead nowhere:\n{}", broken.join("\n"));
}

#[test]
fn the_readme_leads_to_every_page() {
    let readme = Page::read("README.md");
    for page in Page::all().iter().filter(|page| page.path.starts_with("docs/")) {
        assert!(readme.links.contains(&page.path), "README.md has no link to {}", page.path);
    }
}

#[test]
fn the_files_that_a_contributor_is_sent_to_exist() {
    let page = Page::read("CONTRIBUTING.md");
    let is_path = |span: &&String| span.contains('/') && !span.contains(' ');
    let paths: Vec<_> = page.spans.iter().filter(is_path).collect();
    let missing: Vec<_> = paths.iter().filter(|path| !root().join(path).exists()).collect();
    assert!(!paths.is_empty() && missing.is_empty(), "CONTRIBUTING.md names {missing:?}");
}
