//! Bringing existing topics under a tenant: `ownedTopics`, `exceptions` and Audit.

use crate::scene::scene;

#[test]
fn an_owned_name_is_its_tenants_alone_and_new_names_keep_the_prefix() {
    scene(
        "policy home/a {namespaces: [a], ownedTopics: [clicks, 'db1.*', __consumer_offsets]}
         policy home/more {namespaces: [a], ownedTopics: [views]}
         kafka clicks {}
         kafka views {}
         kafka clicks2 {}
         kafka db1.users {}
         kafka db1.orders {}
         topic a/1 {topicName: clicks} => keep clicks
         topic a/2 {topicName: views} => keep views
         topic a/3 {topicName: db1.users} => keep db1.users
         topic a/4 {topicName: db1.new} => create db1.new x1
         topic a/5 {topicName: clicks2} => !territory
         topic a/6 {topicName: db1_new2} => !territory
         topic a/7 {topicName: __consumer_offsets} => !internal-topic
         topic a/clicks {} => create a.clicks x1
         topic b/1 {topicName: db1.orders} => !territory
         topic db1/orders {} => !territory",
    );
}

#[test]
fn an_exact_name_beats_any_prefix_and_else_the_longest_wins() {
    scene(
        "policy home/a {namespaces: [a], ownedTopics: [b.moved, sys.one, 'sys.open.*', 'db*', 'out.x.*']}
         policy home/b {namespaces: [b], ownedTopics: ['db.b.*'], reservedPrefixes: [sys., db.secret]}
         policy home/c {namespaces: [c], topicNamePrefix: db.c.}
         topic a/1 {topicName: b.moved} => create b.moved x1
         topic b/moved {} => !territory
         topic b/1 {topicName: b.stays} => create b.stays x1
         topic a/2 {topicName: sys.one} => create sys.one x1
         topic a/3 {topicName: sys.open.x} => create sys.open.x x1
         topic a/4 {topicName: db.secret} => !reserved-prefix
         topic a/5 {topicName: db.b.x} => !territory
         topic b/2 {topicName: db.b.x} => create db.b.x x1
         topic a/6 {topicName: db.c.x} => !territory
         topic c/x {} => create db.c.x x1
         topic out/x.y {} => !territory
         topic out/1 {topicName: out.x_y} => !territory",
    );
}

#[test]
fn a_topic_that_is_given_away_is_neither_changed_nor_deleted_by_its_old_owner() {
    scene(
        "policy home/b {namespaces: [b], ownedTopics: [a.edited, a.deleted, a.trashed]}
         kafka a.edited {}
         empty a.deleted {}
         kafka a.trashed {}
         trash a/trashed a.trashed
         topic a/edited {pin: a.edited, config: {k: 1}} => !territory
         topic b/edited {topicName: a.edited} => !conflict
         topic a/deleted {pin: a.deleted, deleted: 1, confirm: delete} => kept Frozen
         topic a/trashed {} => !territory
         topic b/trashed {topicName: a.trashed} => keep a.trashed",
    );
}

#[test]
fn a_given_topic_survives_a_restore_and_counts_for_its_new_owner_only() {
    scene(
        "policy home/a {namespaces: [a], quota: {topics: 2}}
         policy home/b {namespaces: [b], ownedTopics: [a.moved, 'db.*'], quota: {topics: 3}}
         kafka a.moved {}
         kafka a.stays {}
         kafka db.x {}
         topic b/moved {hint: a.moved} => keep a.moved
         topic a/new {} => create a.new x1
         topic b/new {} => create b.new x1
         topic b/over {topicName: db.y} => !quota-topics",
    );
}

#[test]
fn only_the_platform_gives_names_or_makes_exceptions_and_only_to_namespaces_that_it_names() {
    scene(
        "policy a/own {ownedTopics: [x]}
         policy b/own {exceptions: [{topics: [b.x], rules: [scripted], reason: because}]}
         policy home/all {namespaces: [out], ownedTopics: ['*']}
         policy home/glob {namespaces: ['c*'], ownedTopics: [team.x]}
         kafka x {}
         topic a/x {topicName: x} => !invalid-policy
         topic team/x {} => create team.x x1
         invalid a/own cannot take names
         invalid b/own cannot lift rules
         invalid home/all may end in *
         invalid home/glob listed by name",
    );
}

#[test]
fn an_exception_lifts_only_its_rules_for_only_its_topics_and_never_ownership() {
    scene(
        "policy home/limits {namespaces: ['*'], maxPartitions: 2}
         policy home/a {namespaces: [a], exceptions: [{topics: [a.wide, 'a.old.*', b.x, b.wide], rules: [scripted, territory], reason: law}]}
         policy home/c {namespaces: [c], quota: {topics: 1}, exceptions: [{topics: [c.extra], rules: [quota-topics], reason: law}]}
         policy a/own {maxPartitions: 1}
         kafka c.first {}
         topic a/wide {partitions: 3} => create a.wide x3 ?scripted ?scripted
         topic a/old.one {partitions: 2} => create a.old.one x2 ?scripted
         topic a/wider {partitions: 2} => !scripted
         topic a/theft {topicName: b.x} => !territory
         topic b/wide {partitions: 3} => !scripted
         topic c/extra {} => create c.extra x1 ?quota-topics
         topic c/other {} => !quota-topics
         topic c/wide {topicName: c.extra2, partitions: 3} => !scripted",
    );
}

#[test]
fn an_exception_that_can_lift_nothing_gets_a_warning() {
    scene(
        "policy home/limits {namespaces: ['a*'], quota: {topics: 9}, modules: [{name: m, source: 'builtin:config-bounds'}]}
         policy home/custom {namespaces: [c], modules: [{name: m, source: 'file:own.wasm'}]}
         policy a/own {maxReplicas: 3}
         policy home/fine {namespaces: [a], exceptions: [{topics: [x], rules: [config-values, quota-topics, max-replicas, max-partitions], reason: r}]}
         policy home/typo {namespaces: [a], exceptions: [{topics: [x], rules: [config-bounds, config-bound], reason: r}]}
         policy home/elsewhere {namespaces: [b], exceptions: [{topics: [x], rules: [config-bounds], reason: r}]}
         policy home/unknown {namespaces: [c], exceptions: [{topics: [x], rules: [anything], reason: r}]}
         policy home/never {namespaces: [c], exceptions: [{topics: [x], rules: [territory], reason: r}]}
         warned home/fine -
         warned home/typo has the rule \"config-bound\"
         warned home/elsewhere their rules are max-partitions
         warned home/unknown -
         warned home/never no exception lifts the rule territory",
    );
}

#[test]
fn an_audited_default_changes_no_running_topic() {
    scene(
        "policy home/a {namespaces: [a], mode: Audit, defaults: {k: 1, retention.ms: 5}}
         policy home/b {namespaces: [b], defaults: {k: enforced}}
         policy b/own {mode: Audit, defaults: {k: audited}}
         kafka a.bare {}
         kafka a.older {k: 0, other: 1}
         kafka a.made {k: 1, retention.ms: '5'}
         kafka b.made {k: audited}
         kafka b.older {k: 0}
         topic a/bare {pin: a.bare} => keep a.bare
         topic a/older {pin: a.older} => other=unset
         topic a/made {pin: a.made} => keep a.made
         topic a/new {} => create a.new x1 k=1 retention.ms=5
         topic b/made {pin: b.made} => keep b.made
         topic b/older {pin: b.older} => k=enforced",
    );
}
