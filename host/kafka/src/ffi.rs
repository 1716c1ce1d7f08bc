//! Blocking wrappers around librdkafka's admin calls. This is the project's only unsafe code.
//!
//! rdkafka lacks DescribeTopics, DescribeCluster and IncrementalAlterConfigs, and drops the
//! broker's error text from the calls that it has, so all of them are made here.
//!
//! Three facts of librdkafka's API carry every `unsafe` block below. A call copies its arguments.
//! Its result arrives as one event on the queue that it was given. Whatever an accessor returns
//! lives as long as that event, and is copied out before the event is dropped.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr::{self, NonNull};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use rdkafka::bindings as sys;
use rdkafka::client::Client;
use sys::rd_kafka_AlterConfigOpType_t::{
    RD_KAFKA_ALTER_CONFIG_OP_TYPE_DELETE, RD_KAFKA_ALTER_CONFIG_OP_TYPE_SET,
};
use sys::rd_kafka_ResourceType_t::{RD_KAFKA_RESOURCE_BROKER, RD_KAFKA_RESOURCE_TOPIC};
use topickeeper_core::kafka::{ConfigChanges, LiveConfig, NewTopic, Partition};

use crate::errors::{Failure, code};

/// How long a request may take, the wait for a connection included.
pub const TIMEOUT: Duration = Duration::from_secs(10);
const TIMEOUT_MS: c_int = TIMEOUT.as_millis() as c_int;
const TOPIC_OVERRIDE: c_int = 1;

// The bindings give these a Rust enum as their result, but a broker can send any number.
unsafe extern "C" {
    fn rd_kafka_event_error(event: *mut sys::rd_kafka_event_t) -> c_int;
    fn rd_kafka_error_code(error: *const sys::rd_kafka_error_t) -> c_int;
    fn rd_kafka_topic_result_error(result: *const sys::rd_kafka_topic_result_t) -> c_int;
    fn rd_kafka_ConfigResource_error(resource: *const sys::rd_kafka_ConfigResource_t) -> c_int;
    fn rd_kafka_ConfigEntry_source(entry: *const sys::rd_kafka_ConfigEntry_t) -> c_int;
}

/// The outcome of a whole request and, inside it, of each name.
pub type Answers<T> = Result<BTreeMap<String, Result<T, Failure>>, Failure>;
pub type Configs = BTreeMap<String, LiveConfig>;

pub struct Layout {
    pub id: String,
    pub partitions: Vec<Partition>,
    /// The codes of the ACL operations that are allowed, if they were asked for.
    pub operations: Option<Vec<c_int>>,
}

pub struct Cluster {
    pub id: String,
    pub brokers: Vec<i32>,
}

/// What librdkafka reports of its own accord.
pub enum Notice {
    Log {
        level: i32,
        facility: String,
        text: String,
    },
    Error(Failure),
}

pub fn create_topics(client: &Client, topics: &[NewTopic]) -> Answers<()> {
    let or_default = |count: Option<u32>| count.map_or(-1, |n| n.try_into().unwrap_or(c_int::MAX));
    // SAFETY: see the module's comment. An error buffer of length 0 is never written to.
    unsafe {
        let mut owned = Vec::new();
        for topic in topics {
            let new = sys::rd_kafka_NewTopic_new(
                c_string(&topic.name)?.as_ptr(),
                or_default(topic.partitions),
                or_default(topic.replicas),
                ptr::null_mut(),
                0,
            );
            let new = Owned::new(new, sys::rd_kafka_NewTopic_destroy)?;
            for (key, value) in &topic.config {
                let (key, value) = (c_string(key)?, c_string(value)?);
                if sys::rd_kafka_NewTopic_set_config(new.get(), key.as_ptr(), value.as_ptr()) as i32
                    != 0
                {
                    return Err(refused());
                }
            }
            owned.push(new);
        }
        let event = call_with(client, &owned, sys::rd_kafka_CreateTopics)?;
        Ok(topic_results(
            &event,
            sys::rd_kafka_CreateTopics_result_topics,
        ))
    }
}

/// Asks whether a topic could be created, and creates nothing.
pub fn validate_creation(client: &Client, name: &str) -> Answers<()> {
    // SAFETY: see the module's comment. An error buffer of length 0 is never written to.
    unsafe {
        let new = sys::rd_kafka_NewTopic_new(c_string(name)?.as_ptr(), 1, -1, ptr::null_mut(), 0);
        let new = Owned::new(new, sys::rd_kafka_NewTopic_destroy)?;
        let event = call(client, |handle, options, queue| {
            if sys::rd_kafka_AdminOptions_set_validate_only(
                options.cast_mut(),
                1,
                ptr::null_mut(),
                0,
            ) as i32
                == 0
            {
                sys::rd_kafka_CreateTopics(handle, &mut new.get(), 1, options, queue);
            }
        })?;
        Ok(topic_results(
            &event,
            sys::rd_kafka_CreateTopics_result_topics,
        ))
    }
}

pub fn create_partitions(client: &Client, totals: &[(String, u32)]) -> Answers<()> {
    // SAFETY: see the module's comment. An error buffer of length 0 is never written to.
    unsafe {
        let mut owned = Vec::new();
        for (name, total) in totals {
            let name = c_string(name)?;
            let new =
                sys::rd_kafka_NewPartitions_new(name.as_ptr(), *total as usize, ptr::null_mut(), 0);
            owned.push(Owned::new(new, sys::rd_kafka_NewPartitions_destroy)?);
        }
        let event = call_with(client, &owned, sys::rd_kafka_CreatePartitions)?;
        Ok(topic_results(
            &event,
            sys::rd_kafka_CreatePartitions_result_topics,
        ))
    }
}

pub fn delete_topics(client: &Client, names: &[String]) -> Answers<()> {
    // SAFETY: see the module's comment.
    unsafe {
        let mut owned = Vec::new();
        for name in names {
            let topic = sys::rd_kafka_DeleteTopic_new(c_string(name)?.as_ptr());
            owned.push(Owned::new(topic, sys::rd_kafka_DeleteTopic_destroy)?);
        }
        let event = call_with(client, &owned, sys::rd_kafka_DeleteTopics)?;
        Ok(topic_results(
            &event,
            sys::rd_kafka_DeleteTopics_result_topics,
        ))
    }
}

/// Changes the named keys and no others, which the older AlterConfigs would reset.
pub fn alter_incrementally(client: &Client, topics: &[(String, ConfigChanges)]) -> Answers<()> {
    // SAFETY: see the module's comment. The value may be null when the operation is a delete.
    unsafe {
        let mut owned = Vec::new();
        for (name, changes) in topics {
            let resource = config_resource(RD_KAFKA_RESOURCE_TOPIC, name)?;
            for (key, value) in changes {
                let (key, value) = (c_string(key)?, value.as_deref().map(c_string).transpose()?);
                let (operation, value) = match &value {
                    Some(value) => (RD_KAFKA_ALTER_CONFIG_OP_TYPE_SET, value.as_ptr()),
                    None => (RD_KAFKA_ALTER_CONFIG_OP_TYPE_DELETE, ptr::null()),
                };
                let error = sys::rd_kafka_ConfigResource_add_incremental_config(
                    resource.get(),
                    key.as_ptr(),
                    operation,
                    value,
                );
                if !error.is_null() {
                    sys::rd_kafka_error_destroy(error);
                    return Err(refused());
                }
            }
            owned.push(resource);
        }
        let event = call_with(client, &owned, sys::rd_kafka_IncrementalAlterConfigs)?;
        let resources = items(
            event.get(),
            sys::rd_kafka_IncrementalAlterConfigs_result_resources,
        );
        Ok(resources
            .map(|resource| resource_result(resource, ()))
            .collect())
    }
}

pub fn topic_configs(client: &Client, names: &[String]) -> Answers<Configs> {
    describe_configs(client, RD_KAFKA_RESOURCE_TOPIC, names)
}

pub fn broker_configs(client: &Client, broker: i32) -> Answers<Configs> {
    describe_configs(client, RD_KAFKA_RESOURCE_BROKER, &[broker.to_string()])
}

fn describe_configs(
    client: &Client,
    kind: sys::rd_kafka_ResourceType_t,
    names: &[String],
) -> Answers<Configs> {
    let owned = names.iter().map(|name| config_resource(kind, name));
    let owned = owned.collect::<Result<Vec<_>, _>>()?;
    // SAFETY: see the module's comment.
    unsafe {
        let event = call_with(client, &owned, sys::rd_kafka_DescribeConfigs)?;
        let resources = items(event.get(), sys::rd_kafka_DescribeConfigs_result_resources);
        let answers = resources.map(|resource| {
            let entries = items(resource, sys::rd_kafka_ConfigResource_configs);
            let configs = entries.filter_map(|entry| {
                // A key that is unset or secret has no value.
                let value = sys::rd_kafka_ConfigEntry_value(entry);
                let overridden = rd_kafka_ConfigEntry_source(entry) == TOPIC_OVERRIDE;
                (overridden || !value.is_null()).then(|| {
                    let config = LiveConfig {
                        value: text(value),
                        overridden,
                    };
                    (text(sys::rd_kafka_ConfigEntry_name(entry)), config)
                })
            });
            resource_result(resource, configs.collect())
        });
        Ok(answers.collect())
    }
}

/// Unlike a producer's metadata request, this never creates the topics that it asks about.
pub fn describe_topics(client: &Client, names: &[String]) -> Answers<Layout> {
    describe_with(client, names, false)
}

/// Also asks what this client may do to each topic, which costs the broker more.
pub fn describe_rights(client: &Client, names: &[String]) -> Answers<Layout> {
    describe_with(client, names, true)
}

fn describe_with(client: &Client, names: &[String], with_rights: bool) -> Answers<Layout> {
    let names = names.iter().map(|name| c_string(name));
    let names = names.collect::<Result<Vec<_>, _>>()?;
    let mut pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
    // SAFETY: see the module's comment. A description without an error has an id.
    unsafe {
        let topics =
            sys::rd_kafka_TopicCollection_of_topic_names(pointers.as_mut_ptr(), pointers.len());
        let topics = Owned::new(topics, sys::rd_kafka_TopicCollection_destroy)?;
        let event = call(client, |handle, options, queue| {
            let error = sys::rd_kafka_AdminOptions_set_include_authorized_operations(
                options.cast_mut(),
                with_rights.into(),
            );
            if !error.is_null() {
                sys::rd_kafka_error_destroy(error);
            }
            sys::rd_kafka_DescribeTopics(handle, topics.get(), options, queue);
        })?;
        let answers = items(event.get(), sys::rd_kafka_DescribeTopics_result_topics).map(|topic| {
            let name = text(sys::rd_kafka_TopicDescription_name(topic));
            let error = sys::rd_kafka_TopicDescription_error(topic);
            if !error.is_null()
                && let Err(failure) = check(
                    rd_kafka_error_code(error),
                    sys::rd_kafka_error_string(error),
                )
            {
                return (name, Err(failure));
            }
            let id = sys::rd_kafka_TopicDescription_topic_id(topic);
            let halves = [
                sys::rd_kafka_Uuid_most_significant_bits(id),
                sys::rd_kafka_Uuid_least_significant_bits(id),
            ];
            let id = URL_SAFE_NO_PAD.encode(halves.map(i64::to_be_bytes).as_flattened());
            let mut partitions: Vec<_> =
                items(topic, sys::rd_kafka_TopicDescription_partitions).collect();
            partitions.sort_by_key(|&info| sys::rd_kafka_TopicPartitionInfo_partition(info));
            let partitions = partitions.into_iter().map(|info| partition(info)).collect();
            let mut count = 0;
            // These are read as numbers, since a broker can send any.
            let first = sys::rd_kafka_TopicDescription_authorized_operations(topic, &mut count)
                .cast::<c_int>();
            let operations =
                (!first.is_null()).then(|| std::slice::from_raw_parts(first, count).to_vec());
            (
                name,
                Ok(Layout {
                    id,
                    partitions,
                    operations,
                }),
            )
        });
        Ok(answers.collect())
    }
}

unsafe fn partition(info: *const sys::rd_kafka_TopicPartitionInfo_t) -> Partition {
    // SAFETY: the caller keeps the event alive.
    unsafe {
        let in_sync = items(info, sys::rd_kafka_TopicPartitionInfo_isr);
        let in_sync: Vec<_> = in_sync.map(|node| sys::rd_kafka_Node_id(node)).collect();
        let mut partition = Partition {
            replicas: 0,
            catching_up: 0,
        };
        for node in items(info, sys::rd_kafka_TopicPartitionInfo_replicas) {
            // Kafka gives no address for a broker that is down.
            let running = !sys::rd_kafka_Node_host(node).is_null();
            partition.replicas += 1;
            partition.catching_up +=
                u32::from(running && !in_sync.contains(&sys::rd_kafka_Node_id(node)));
        }
        partition
    }
}

pub fn describe_cluster(client: &Client) -> Result<Cluster, Failure> {
    // SAFETY: see the module's comment.
    unsafe {
        let event = call(client, |handle, options, queue| {
            sys::rd_kafka_DescribeCluster(handle, options, queue)
        })?;
        let nodes = items(event.get(), sys::rd_kafka_DescribeCluster_result_nodes);
        Ok(Cluster {
            id: text(sys::rd_kafka_DescribeCluster_result_cluster_id(event.get())),
            brokers: nodes.map(|node| sys::rd_kafka_Node_id(node)).collect(),
        })
    }
}

/// Waits for the next log line or connection error. They pile up unless somebody does.
pub fn next_notice(client: &Client, wait: Duration) -> Option<Notice> {
    // SAFETY: the event is dropped before its queue, and that before the borrowed client.
    unsafe {
        let queue = sys::rd_kafka_queue_get_main(client.native_ptr());
        let queue = Owned::new(queue, sys::rd_kafka_queue_destroy).ok()?;
        let event = sys::rd_kafka_queue_poll(queue.get(), wait.as_millis() as c_int);
        let event = Owned::new(event, sys::rd_kafka_event_destroy).ok()?;
        let (mut facility, mut line, mut level) = (ptr::null(), ptr::null(), 0);
        if sys::rd_kafka_event_log(event.get(), &mut facility, &mut line, &mut level) == 0 {
            return Some(Notice::Log {
                level,
                facility: text(facility),
                text: text(line),
            });
        }
        event_error(&event).err().map(Notice::Error)
    }
}

/// A librdkafka object, destroyed on drop.
struct Owned<T> {
    pointer: NonNull<T>,
    destroy: unsafe extern "C" fn(*mut T),
}

type Event = Owned<sys::rd_kafka_event_t>;

impl<T> Owned<T> {
    /// `pointer` must be null, or an object that nothing else frees and that `destroy` is for.
    unsafe fn new(pointer: *mut T, destroy: unsafe extern "C" fn(*mut T)) -> Result<Self, Failure> {
        let pointer = NonNull::new(pointer).ok_or_else(refused)?;
        Ok(Self { pointer, destroy })
    }

    fn get(&self) -> *mut T {
        self.pointer.as_ptr()
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: promised by the caller of `new`.
        unsafe { (self.destroy)(self.get()) }
    }
}

type Handle = *mut sys::rd_kafka_t;
type Options = *const sys::rd_kafka_AdminOptions_t;
type Queue = *mut sys::rd_kafka_queue_t;
type Accessor<Parent, Item> = unsafe extern "C" fn(*const Parent, *mut usize) -> *mut *const Item;

/// Starts a request and waits for its result, which must be dropped before the client.
unsafe fn call(
    client: &Client,
    start: impl FnOnce(Handle, Options, Queue),
) -> Result<Event, Failure> {
    let handle = client.native_ptr();
    // SAFETY: see the module's comment. The queue is this call's own, so its one event is ours.
    unsafe {
        let options =
            sys::rd_kafka_AdminOptions_new(handle, sys::rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_ANY);
        let options = Owned::new(options, sys::rd_kafka_AdminOptions_destroy)?;
        sys::rd_kafka_AdminOptions_set_request_timeout(
            options.get(),
            TIMEOUT_MS,
            ptr::null_mut(),
            0,
        );
        // At zero, librdkafka would report a write that timed out as a success.
        sys::rd_kafka_AdminOptions_set_operation_timeout(
            options.get(),
            TIMEOUT_MS,
            ptr::null_mut(),
            0,
        );
        let queue = Owned::new(sys::rd_kafka_queue_new(handle), sys::rd_kafka_queue_destroy)?;
        start(handle, options.get(), queue.get());
        let event = sys::rd_kafka_queue_poll(queue.get(), 2 * TIMEOUT_MS);
        let event =
            Owned::new(event, sys::rd_kafka_event_destroy).map_err(|_| Failure::no_answer())?;
        event_error(&event)?;
        Ok(event)
    }
}

/// Like `call`, for a request whose argument is an array of objects.
unsafe fn call_with<T>(
    client: &Client,
    objects: &[Owned<T>],
    request: unsafe extern "C" fn(Handle, *mut *mut T, usize, Options, Queue),
) -> Result<Event, Failure> {
    let mut pointers: Vec<_> = objects.iter().map(Owned::get).collect();
    // SAFETY: the objects outlive the call.
    unsafe {
        call(client, |handle, options, queue| {
            request(
                handle,
                pointers.as_mut_ptr(),
                pointers.len(),
                options,
                queue,
            );
        })
    }
}

fn event_error(event: &Event) -> Result<(), Failure> {
    // SAFETY: both accessors take an event of any type.
    unsafe {
        match rd_kafka_event_error(event.get()) {
            0 => Ok(()),
            code => check(code, sys::rd_kafka_event_error_string(event.get())),
        }
    }
}

/// The elements of an array in a result. There are gaps where a broker left a name unanswered.
unsafe fn items<Parent, Item>(
    parent: *const Parent,
    accessor: Accessor<Parent, Item>,
) -> impl Iterator<Item = *const Item> {
    let mut count = 0;
    // SAFETY: the caller keeps `parent` alive, and the accessor returns `count` pointers.
    let elements = unsafe {
        let first = accessor(parent, &mut count);
        if first.is_null() {
            Vec::new()
        } else {
            std::slice::from_raw_parts(first, count).to_vec()
        }
    };
    elements.into_iter().filter(|element| !element.is_null())
}

unsafe fn topic_results(
    event: &Event,
    accessor: Accessor<sys::rd_kafka_event_t, sys::rd_kafka_topic_result_t>,
) -> BTreeMap<String, Result<(), Failure>> {
    // SAFETY: the caller passes the accessor for this type of event.
    unsafe {
        let results = items(event.get(), accessor).map(|result| {
            let outcome = check(
                rd_kafka_topic_result_error(result),
                sys::rd_kafka_topic_result_error_string(result),
            );
            (text(sys::rd_kafka_topic_result_name(result)), outcome)
        });
        results.collect()
    }
}

fn config_resource(
    kind: sys::rd_kafka_ResourceType_t,
    name: &str,
) -> Result<Owned<sys::rd_kafka_ConfigResource_t>, Failure> {
    // SAFETY: the name is copied, and the new resource is ours alone.
    unsafe {
        let resource = sys::rd_kafka_ConfigResource_new(kind, c_string(name)?.as_ptr());
        Owned::new(resource, sys::rd_kafka_ConfigResource_destroy)
    }
}

unsafe fn resource_result<T>(
    resource: *const sys::rd_kafka_ConfigResource_t,
    value: T,
) -> (String, Result<T, Failure>) {
    // SAFETY: the caller keeps the event alive.
    unsafe {
        let outcome = check(
            rd_kafka_ConfigResource_error(resource),
            sys::rd_kafka_ConfigResource_error_string(resource),
        );
        (
            text(sys::rd_kafka_ConfigResource_name(resource)),
            outcome.map(|()| value),
        )
    }
}

unsafe fn check(code: c_int, message: *const c_char) -> Result<(), Failure> {
    match code {
        0 => Ok(()),
        // SAFETY: the caller passes a C string or null.
        _ => Err(Failure::new(code, unsafe { text(message) })),
    }
}

unsafe fn text(pointer: *const c_char) -> String {
    if pointer.is_null() {
        return String::new();
    }
    // SAFETY: the caller passes a C string or null.
    unsafe { CStr::from_ptr(pointer) }
        .to_string_lossy()
        .into_owned()
}

fn c_string(text: &str) -> Result<CString, Failure> {
    CString::new(text).map_err(|_| refused())
}

fn refused() -> Failure {
    Failure::new(
        code::LOCAL_INVALID_ARGUMENT,
        "The Kafka client cannot send this request.",
    )
}
