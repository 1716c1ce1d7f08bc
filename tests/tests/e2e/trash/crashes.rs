//! `kill -9` between any two of the operator's writes.

use super::*;

struct Stage {
    rig: Rig,
    proxy: ApiProxy,
    operator: Operator,
}

impl Stage {
    /// Kills the operator once it has made `writes` writes and tries another, or is done.
    /// False when it was done.
    fn kill_after<T>(
        &mut self,
        writes: usize,
        start: impl FnOnce() -> T,
        is_done: impl Fn() -> bool,
    ) -> bool {
        let before = self.proxy.counts();
        self.proxy
            .make(ApiTrouble::HoldWritesFrom(before.writes + writes));
        start();
        let is_held = || self.proxy.counts().held > before.held;
        wait_until("the next write, or the end", || is_held() || is_done());
        self.operator.kill();
        self.proxy.hang_up();
        self.proxy.calm();
        !is_done()
    }

    #[track_caller]
    fn assert_owned_or_in_the_trash(&self, topic: &Object, data: &Seeded) {
        let owner = topic.try_get().unwrap_or_default();
        let is_owned = owner["status"]["topicId"] == data.id
            && owner["metadata"]["finalizers"][0] == FINALIZER;
        assert!(is_owned || has_entry(&self.rig, data), "{owner}");
        data.assert_intact();
    }
}

#[test]
fn a_kill_at_any_step_leaves_the_topic_owned_or_in_the_trash() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let proxy = rig.kube.proxy(0);
    let operator = rig
        .operator()
        .watch(&[&team])
        .api_proxy(&proxy.url())
        .start();
    let mut stage = Stage {
        rig: rig.clone(),
        proxy,
        operator,
    };
    let (topic, data) = holding_data(&rig, &team, "orders", json!({}));
    let apply = || team.topic("orders", json!({}));
    let is_back =
        || condition(&topic.get(), "Ready")["status"] == "True" && !has_entry(&rig, &data);

    let (mut in_deleting, mut in_returning) = (0, 0);
    for writes in 0.. {
        let cut_deleting = stage.kill_after(writes, || topic.delete(), || !topic.exists());
        stage.assert_owned_or_in_the_trash(&topic, &data);
        stage.operator.restart();
        topic.wait_gone();
        assert_eq!(hours(&looked_at(entry_of(&rig, &data)).get()), 72);
        assert_eq!(entries(&rig).len(), 1);

        let cut_returning = stage.kill_after(writes, apply, is_back);
        stage.assert_owned_or_in_the_trash(&topic, &data);
        stage.operator.restart();
        assert_taken_back(&rig, &topic, &data);
        if !cut_deleting && !cut_returning {
            break;
        }
        in_deleting += usize::from(cut_deleting);
        in_returning += usize::from(cut_returning);
    }
    assert!(
        in_deleting >= 2,
        "before the entry, and before the finalizer"
    );
    assert!(
        in_returning >= 3,
        "before the finalizer, the pin and the entry's removal"
    );

    // Released between the entry and the finalizer, it must not become due.
    assert!(stage.kill_after(1, || topic.delete(), || !topic.exists()));
    wait_until("its entry", || has_entry(&rig, &data));
    rig.cli(["release", "-n", &team.name, "orders"])
        .run()
        .ok()
        .stdout_has("with no due time");
    stage.operator.restart();
    let entry = looked_at(entry_of(&rig, &data));
    assert!(entry.get()["spec"]["due"].is_null());
    data.assert_intact();

    // Killed after deleting the topic, it leaves the next one of that name alone.
    assert!(stage.kill_after(0, || entry.annotate(CONFIRM, "delete"), || !entry.exists()));
    rig.kafka.wait_gone(&data.topic);
    rig.kafka.create(&data.topic, 1, &[]);
    let namesake = rig.kafka.seed(&data.topic);
    stage.operator.restart();
    entry.wait_gone();
    namesake.assert_intact();
}
