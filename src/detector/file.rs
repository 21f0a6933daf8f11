//! The model's place in a model file, and the checks that make any file safe to scan with.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Class, Group, Model, Plan, Shape};
use crate::Result;
use crate::archive::{Archive, damaged};
use crate::ferns::{Estimator, Ferns};
use crate::hog::Grid;
use crate::refine::{Linear, Look, Namer, Outline};

const MAX_HEADINGS: usize = 128;
const MAX_LOOKS: usize = 8;
/// Steered ferns take four bytes for each probe at each steering.
const MAX_STEERED_PROBES: usize = 1 << 25;

/// The header's `parameters`.
#[derive(Serialize, Deserialize)]
struct Parameters {
    plan: Plan,
    groups: Vec<GroupParameters>,
    namer: Option<Grid>,
    classes: Vec<ClassParameters>,
    max_overlap: f32,
    calibration: [f64; 2],
}

/// What only this method knows of a class.
#[derive(Serialize, Deserialize)]
struct ClassParameters {
    log_sides: [[f32; 2]; 2],
    refuses_mirror: bool,
}

#[derive(Serialize, Deserialize)]
struct GroupParameters {
    classes: Vec<usize>,
    shape: Shape,
    bits: usize,
    estimator: bool,
    looks: Vec<Grid>,
}

fn store_ferns(archive: &mut Archive, name: &str, ferns: &Ferns) {
    archive.insert::<i8>(format!("{name}.probes"), bytemuck::cast_slice(&ferns.probes));
    archive.insert(format!("{name}.tables"), &ferns.tables);
    archive.insert(format!("{name}.thresholds"), &ferns.thresholds);
}

fn read_ferns(archive: &Archive, name: &str, bits: usize) -> Result<Ferns> {
    Ok(Ferns {
        bits,
        probes: bytemuck::try_cast_slice(&archive.get::<i8>(&format!("{name}.probes"))?).map_err(damaged)?.to_vec(),
        tables: archive.get(&format!("{name}.tables"))?,
        thresholds: archive.get(&format!("{name}.thresholds"))?,
    })
}

impl Group {
    fn store(&self, archive: &mut Archive, name: &str) -> GroupParameters {
        store_ferns(archive, &format!("{name}.ferns"), &self.ferns);
        if let Some(estimator) = &self.estimator {
            store_ferns(archive, &format!("{name}.estimator"), &estimator.root);
            archive.insert(format!("{name}.estimator.votes"), &estimator.votes);
        }
        for (i, look) in self.looks.iter().enumerate() {
            for (part, linear) in [("facing", &look.facing), ("judge", &look.judge), ("step", &look.step)] {
                archive.insert(format!("{name}.looks.{i}.{part}"), &linear.rows);
            }
        }
        GroupParameters {
            classes: self.classes.clone(),
            shape: self.shape,
            bits: self.ferns.bits,
            estimator: self.estimator.is_some(),
            looks: self.looks.iter().map(|look| look.grid).collect(),
        }
    }

    fn read(archive: &Archive, name: &str, parameters: GroupParameters) -> Result<Self> {
        let GroupParameters { classes, shape, bits, estimator, looks } = parameters;
        let estimator = estimator.then(|| -> Result<_> {
            let root = read_ferns(archive, &format!("{name}.estimator"), bits)?;
            Ok(Estimator { root, votes: archive.get(&format!("{name}.estimator.votes"))? })
        });
        let looks = looks.into_iter().enumerate().map(|(i, grid)| {
            let linear = |part: &str| archive.get(&format!("{name}.looks.{i}.{part}")).map(|rows| Linear { rows });
            Ok(Look { grid, facing: linear("facing")?, judge: linear("judge")?, step: linear("step")? })
        });
        let ferns = read_ferns(archive, &format!("{name}.ferns"), bits)?;
        Ok(Self { classes, shape, ferns, estimator: estimator.transpose()?, looks: looks.collect::<Result<_>>()? })
    }

    fn is_valid(&self) -> bool {
        let Shape { size, aspect, headings, period, .. } = self.shape;
        (8.0..=256.0).contains(&size)
            && (1e-3..=1e3).contains(&aspect)
            && (1..=MAX_HEADINGS).contains(&headings)
            && (1.0..=360.0).contains(&period)
            && !self.classes.is_empty()
            && self.ferns.is_valid()
            && self.estimator.as_ref().is_none_or(|estimator| estimator.is_valid(headings))
            && self.looks.len() <= MAX_LOOKS
            && self.looks.iter().all(Look::is_valid)
    }
}

impl Model {
    pub fn to_archive(&self) -> Archive {
        let mut archive = Archive::default();
        let groups = self
            .groups
            .iter()
            .enumerate()
            .map(|(i, group)| group.store(&mut archive, &format!("groups.{i}")))
            .collect();
        for (i, class) in self.classes.iter().enumerate() {
            archive.insert::<f32>(format!("classes.{i}.outline"), bytemuck::cast_slice(&class.outline.edges));
        }
        let namer = self.namer.as_ref().map(|namer| {
            archive.insert("namer".into(), &namer.margins.rows);
            namer.grid
        });
        let classes = self
            .classes
            .iter()
            .map(|class| ClassParameters { log_sides: class.log_sides, refuses_mirror: class.refuses_mirror })
            .collect();
        let parameters = Parameters {
            plan: self.plan,
            groups,
            namer,
            classes,
            max_overlap: self.max_overlap,
            calibration: self.calibration,
        };
        let header = [
            ("method", "ferns".into()),
            ("classes", serde_json::json!(self.classes)),
            ("parameters", serde_json::json!(parameters)),
        ];
        archive.header = header.into_iter().map(|(name, value)| (name.into(), value)).collect();
        archive
    }

    pub fn from_archive(archive: &Archive) -> Result<Self> {
        let entry = |name: &str| archive.header.get(name).unwrap_or(&Value::Null);
        if entry("method") != "ferns" {
            return Err(damaged(format!("its method is {}, not ferns", entry("method"))));
        }
        let Parameters { plan, groups, namer, classes: own, max_overlap, calibration } =
            Parameters::deserialize(entry("parameters")).map_err(damaged)?;
        let mut classes = Vec::<Class>::deserialize(entry("classes")).map_err(damaged)?;
        for (i, class) in classes.iter_mut().enumerate() {
            ClassParameters { log_sides: class.log_sides, refuses_mirror: class.refuses_mirror } =
                *own.get(i).ok_or_else(|| damaged("a class has no parameters"))?;
            let edges = archive.get::<f32>(&format!("classes.{i}.outline"))?;
            class.outline = Outline { edges: bytemuck::try_cast_slice(&edges).map_err(damaged)?.to_vec() };
        }
        let groups =
            groups.into_iter().enumerate().map(|(i, group)| Group::read(archive, &format!("groups.{i}"), group));
        let namer =
            namer.map(|grid| archive.get("namer").map(|rows| Namer { grid, margins: Linear { rows } })).transpose()?;
        Ok(Self { plan, classes, namer, groups: groups.collect::<Result<_>>()?, max_overlap, calibration })
    }

    /// Fails unless every index and size that detection relies on is in range.
    pub(super) fn validate(&self) -> Result<()> {
        let plan = &self.plan;
        let class_is_valid = |class: &Class| {
            let sides = class.log_sides.iter().all(|[mean, spread]| mean.abs() < 30.0 && (1e-3..30.0).contains(spread));
            sides && (1e-3..1e9).contains(&class.min_size) && class.outline.is_valid()
        };
        let steered = |group: &Group| group.ferns.probes.len() * group.shape.steerings().len();
        let mut grouped: Vec<usize> = self.groups.iter().flat_map(|group| group.classes.iter().copied()).collect();
        grouped.sort_unstable();
        let problem =
            if !(plan.hog.is_valid() && plan.estimator_hog().is_valid() && (1..=8).contains(&plan.levels_per_octave)) {
                "its scan settings are out of range"
            } else if !self.classes.iter().all(class_is_valid)
                || self.namer.as_ref().is_some_and(|namer| !namer.is_valid(self.classes.len()))
            {
                "its classes are out of range"
            } else if self.groups.is_empty()
                || !self.groups.iter().all(Group::is_valid)
                || !grouped.into_iter().eq(0..self.classes.len())
            {
                "its arrays do not fit its header"
            } else if self.groups.iter().map(steered).sum::<usize>() > MAX_STEERED_PROBES {
                "its ferns, times their headings, are past the limit"
            } else if !(1e-6..1e6).contains(&self.calibration[0]) || self.calibration[1].abs() > 1e6 {
                "its calibration is out of range"
            } else {
                return Ok(());
            };
        Err(damaged(problem))
    }
}
