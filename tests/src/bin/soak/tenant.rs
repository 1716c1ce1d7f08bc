//! A team that creates, edits and deletes topics, and remembers what must have become of them.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use topickeeper_tests::{Namespace, Response, Value, json, wait_within};

use crate::stage::{PATIENCE, Stage, Stop};

/// How many topics a tenant has at most.
pub const SLOTS: usize = 10;
const MOST_PARTITIONS: usize = 4;
const OPTIONAL_KEYS: [&str; 3] = ["flush.ms", "max.message.bytes", "segment.ms"];
const CONFIRM: &str = "topickeeper/confirm";
const LONGEST_PAUSE_MS: u64 = 200;

pub struct Tenant<'a> {
    pub stage: &'a Stage,
    pub namespace: &'a Namespace,
    retains: bool,
    /// Its topics are due a moment after their deletion, and not in three days.
    has_brief_delay: bool,
    random: Rng,
    pub slots: Vec<Slot>,
    /// How often it did what.
    pub tally: BTreeMap<&'static str, usize>,
    serial: usize,
}

/// A name, and what Kubernetes and Kafka should hold under it.
#[derive(Debug, Default)]
pub struct Slot {
    pub name: String,
    pub resource: Resource,
    pub partitions: usize,
    /// Only where there are several brokers.
    pub replicas: Option<usize>,
    pub config: BTreeMap<String, String>,
    /// A topic that must exist.
    pub data: Option<Data>,
    /// That topic is in the trash, and must have an entry.
    pub in_trash: bool,
    /// A topic that is about to be due. It is either taken back whole, or deleted.
    pub due: Option<Data>,
    /// The id of this name's last topic, which must be gone.
    pub deleted_id: Option<String>,
    /// Its resource was deleted with no wait for an id, so a topic may or may not have stayed.
    pub in_doubt: bool,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub enum Resource {
    #[default]
    Absent,
    Present,
    Deleting,
}

#[derive(Debug)]
pub struct Data {
    pub id: String,
    /// Those that Kafka acknowledged.
    pub records: Vec<String>,
}

impl<'a> Tenant<'a> {
    pub fn new(stage: &'a Stage, (namespace, policy): &'a (Namespace, Value), random: Rng) -> Self {
        let mut tenant = Self {
            stage,
            namespace,
            retains: policy["deletion"] == "Retain",
            has_brief_delay: !policy["deletionDelay"].is_null(),
            random,
            slots: Vec::new(),
            tally: BTreeMap::new(),
            serial: 0,
        };
        tenant.slots = (0..SLOTS)
            .map(|_| Slot {
                name: tenant.fresh("t"),
                ..Slot::default()
            })
            .collect::<Vec<_>>();
        tenant
    }

    pub fn work(&mut self, stop: &Stop) {
        while !stop.is_set() {
            let mut slot = self.slots.swap_remove(self.random.usize(..SLOTS));
            self.step(&mut slot);
            self.slots.push(slot);
            self.pause();
        }
    }

    fn pause(&mut self) {
        std::thread::sleep(Duration::from_millis(self.random.u64(..LONGEST_PAUSE_MS)));
    }

    fn step(&mut self, slot: &mut Slot) {
        let Some(object) = self.read(slot) else {
            assert_ne!(slot.resource, Resource::Present, "{slot:?} vanished");
            return self.create(slot);
        };
        if slot.resource == Resource::Deleting {
            return;
        }
        let pinned = object["status"]["topicId"].as_str();
        if let Some(id) = pinned {
            self.check_id(slot, id);
        }
        let holds_records = slot.data.as_ref().is_some_and(|d| !d.records.is_empty());
        match (pinned, self.random.u8(..10)) {
            (Some(_), 1..4) if self.stage.brokers > 1 => {
                slot.replicas = Some(self.random.usize(1..=self.stage.brokers));
                self.apply(slot, "given a replica count");
            }
            (Some(_), roll) if roll == 0 || !holds_records => self.produce(slot),
            (_, 0..5) => self.apply(slot, "edited"),
            (Some(_), 5) => self.unmanage_and_delete(slot),
            (Some(_), _) => self.delete(slot),
            (None, _) => {}
        }
    }

    fn check_id(&mut self, slot: &mut Slot, id: &str) {
        let name = self.namespace.prefixed(&slot.name);
        assert_ne!(
            slot.deleted_id.as_deref(),
            Some(id),
            "{name} was not deleted"
        );
        match slot.due.take() {
            Some(due) if due.id == id => {
                slot.data = Some(due);
                self.did(slot, "taken back in time", id);
            }
            Some(_) => self.did(slot, "made anew, too late to be taken back", id),
            None => {}
        }
        let data = slot.data.get_or_insert_with(|| Data {
            id: id.to_owned(),
            records: Vec::new(),
        });
        assert_eq!(data.id, id, "{name} has a new id");
        slot.in_doubt = false;
    }

    /// Takes the same name again, which adopts a topic that was kept, or else perhaps a new one.
    fn create(&mut self, slot: &mut Slot) {
        if slot.due.is_some() && self.random.bool() {
            // The audit finds a topic that stays under a name which no slot has.
            self.did(slot, "left to become due", "");
            (slot.name, slot.due) = (self.fresh("t"), None);
        }
        let may_exist = slot.data.is_some() || slot.due.is_some();
        if !may_exist && !slot.in_doubt {
            slot.partitions = self.random.usize(1..=2);
            if self.random.bool() {
                (slot.name, slot.deleted_id) = (self.fresh("t"), None);
            }
        }
        // Adopting never lowers, and nobody knows how far a kept topic's last change came.
        let (most, is_new) = (self.stage.brokers, !may_exist && !slot.in_doubt);
        slot.replicas = (most > 1).then_some(if is_new { 1 } else { most });
        slot.resource = Resource::Present;
        let deed = if std::mem::take(&mut slot.in_trash) {
            "taken back"
        } else if slot.data.is_some() {
            "adopted"
        } else {
            "created"
        };
        self.apply(slot, deed);
        // A topic that waits to be adopted is left alone, so that its fate stays certain.
        if !may_exist && self.random.u8(..6) == 0 {
            self.pause();
            slot.in_doubt = true;
            self.send_deletion(slot, "deleted in haste");
        }
    }

    fn apply(&mut self, slot: &mut Slot, deed: &'static str) {
        if self.random.u8(..4) == 0 {
            slot.partitions = MOST_PARTITIONS.min(slot.partitions + 1);
        }
        // Dropping this key would be held, where the broker's default is shorter.
        let mut keys = vec!["retention.ms"];
        keys.extend(OPTIONAL_KEYS.iter().filter(|_| self.random.bool()));
        let entry = |key: &str| (key.into(), self.random.u32(1 << 27..1 << 30).to_string());
        slot.config = keys.into_iter().map(entry).collect();
        let spec = json!({"partitions": slot.partitions, "config": slot.config});
        let mut manifest = self.namespace.topic_manifest(&slot.name, spec);
        if let Some(replicas) = slot.replicas {
            manifest["spec"]["replicas"] = json!(replicas);
            manifest["metadata"]["annotations"][CONFIRM] = json!(format!("replicas={replicas}"));
        }
        let apply = "?fieldManager=tenant&force=true";
        self.insist("PATCH", slot, apply, Some(&manifest)).ok();
        self.did(slot, deed, &manifest["spec"].to_string());
    }

    fn produce(&mut self, slot: &mut Slot) {
        let (topic, record) = (self.namespace.prefixed(&slot.name), self.fresh("record"));
        let kafka = &self.stage.rig.kafka;
        if let Some(data) = &mut slot.data
            && let Some(_no_lag) = self.stage.lag.try_read()
            && kafka
                .try_produce(&topic, &record, Duration::from_secs(1))
                .is_ok()
        {
            let detail = format!("{record} in {}", data.id);
            data.records.push(record);
            self.did(slot, "produced", &detail);
        }
    }

    fn unmanage_and_delete(&mut self, slot: &mut Slot) {
        let patch = json!({"metadata": {"annotations": {"strimzi.io/managed": "false"}}});
        self.insist("PATCH", slot, "", Some(&patch)).ok();
        self.send_deletion(slot, "unmanaged and deleted");
    }

    fn delete(&mut self, slot: &mut Slot) {
        if self.retains {
            return self.send_deletion(slot, "deleted under Retain");
        }
        if self.has_brief_delay {
            slot.due = slot.data.take();
            return self.send_deletion(slot, "put in the trash for a second");
        }
        if self.random.bool() {
            slot.in_trash = true;
            return self.send_deletion(slot, "put in the trash");
        }
        let patch = json!({"metadata": {"annotations": {CONFIRM: "delete"}}});
        self.insist("PATCH", slot, "", Some(&patch)).ok();
        slot.deleted_id = slot.data.take().map(|data| data.id);
        self.send_deletion(slot, "deleted");
    }

    fn send_deletion(&mut self, slot: &mut Slot, deed: &'static str) {
        self.insist("DELETE", slot, "", None);
        slot.resource = Resource::Deleting;
        self.did(slot, deed, "");
    }

    pub fn read(&self, slot: &Slot) -> Option<Value> {
        let response = self.insist("GET", slot, "", None);
        response.is_ok().then_some(response.body)
    }

    /// Repeats a request until the API server gives a success, or says that there is no such object.
    fn insist(&self, method: &str, slot: &Slot, query: &str, body: Option<&Value>) -> Response {
        let kube = &self.stage.rig.kube;
        let version = "kafka.strimzi.io/v1";
        let object = kube.object(version, "KafkaTopic", &self.namespace.name, &slot.name);
        let path = format!("{}{query}", object.path());
        wait_within(3 * PATIENCE, &format!("{method} {path}"), || {
            let response = kube.try_request(method, &path, body)?;
            // A server that is starting can answer 404 for the whole kind.
            let is_absent = response.code == 404 && response.body["details"]["name"] == slot.name;
            if response.is_ok() || is_absent {
                Ok(response)
            } else {
                Err(format!("{response:?}"))
            }
        })
    }

    fn fresh(&mut self, label: &str) -> String {
        self.serial += 1;
        format!("{label}{}", self.serial)
    }

    fn did(&mut self, slot: &Slot, deed: &'static str, detail: &str) {
        *self.tally.entry(deed).or_default() += 1;
        let name = self.namespace.prefixed(&slot.name);
        self.stage
            .history
            .note(format_args!("{name}: {deed} {detail}"));
    }
}
