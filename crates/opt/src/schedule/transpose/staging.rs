//! What a thread of a transposed tile does: it stages loads, computes, and stores.

use super::accesses::{Access, Accesses, Direction};
use super::tile::{Place, Tile};
use crate::schedule::QUAD;
use crate::schedule::cooperative::{Instance, Thread};
use crate::ssa::{Builder, Op, SharedId, Value, Values};
use crate::{Map, Plan};

/// A map, with the accesses that run against the direction in which it is computed. Its outputs run across.
pub(super) struct Staging<'f> {
    pub(super) map: &'f Map,
    pub(super) accesses: &'f Accesses<'f>,
    pub(super) direction: Direction,
    pub(super) loads: Vec<Access<'f>>,
    pub(super) stores: Vec<Access<'f>>,
}

/// Some values of each position of a tile, in an array of workgroup memory apiece.
struct Staged(Vec<SharedId>);

impl Staged {
    /// The arrays for these values of the map's function.
    fn new(builder: &mut Builder, map: &Map, values: &[Value], tile: Tile) -> Self {
        let array = |&value: &Value| builder.shared("tile", map.function.ty(value).times(1), tile.entries());
        Self(values.iter().map(array).collect())
    }

    fn write(&self, builder: &mut Builder, place: &Place, values: &[Value]) {
        for (&array, &value) in self.0.iter().zip(values) {
            builder.write_shared(array, place.is_in_tile, place.entry, &[value]);
        }
    }

    fn read(&self, builder: &mut Builder, place: &Place) -> Vec<Value> {
        self.0.iter().map(|&array| builder.read_shared(array, place.entry)[0]).collect()
    }
}

impl Staging<'_> {
    /// The workgroup memory that a position takes.
    pub(super) fn bytes(&self, plan: &Plan) -> u32 {
        let loaded: u32 = self.loads.iter().map(|load| plan.layout[load.slot].ty.bytes()).sum();
        let stored = self.stored_values().into_iter().map(|value| self.map.function.ty(value).bytes());
        loaded + stored.sum::<u32>()
    }

    /// What the staged stores and outputs need, but cannot compute from their position.
    fn stored_values(&self) -> Vec<Value> {
        let mut values: Vec<Value> = self.stores.iter().flat_map(|store| store.instruction.args.clone()).collect();
        if self.direction == Direction::Down {
            values.extend(&self.map.function.body.results);
        }
        values.retain(|&value| !self.accesses.is_regular(value));
        values
    }

    pub(super) fn build(&self, builder: &mut Builder, thread: Thread, tile: Tile) {
        let domain = &self.map.function.domain;
        let [across, down] = [(Direction::Across, tile.run), (Direction::Down, 1)]
            .map(|(direction, run)| tile.places(builder, thread, domain, direction, run));
        let (computed, staged) = if self.direction == Direction::Across { (&across, &down) } else { (&down, &across) };
        let loads = self.stage_loads(builder, computed, staged, tile);

        let stored_values = self.stored_values();
        let stored = Staged::new(builder, self.map, &stored_values, tile);
        let mut results = Vec::new();
        for place in computed {
            let (own, values) = self.compute(builder, place, &loads, &stored_values);
            stored.write(builder, place, &values);
            results.push(own);
        }
        let has_staged_outputs = self.direction == Direction::Down && !self.map.outputs.is_empty();
        if !self.stores.is_empty() || has_staged_outputs {
            builder.barrier();
        }
        let mut staged_results = Vec::new();
        for place in staged {
            let mut instance = self.accesses.at(builder, &place.position);
            let values = stored.read(builder, place);
            instance.bind(builder, &stored_values, &values);
            for store in &self.stores {
                let args = instance.of_all(builder, &store.instruction.args);
                builder.store_if(place.exists, &store.instruction.op, &args);
            }
            if has_staged_outputs {
                staged_results.push(instance.of_all(builder, &self.map.function.body.results));
            }
        }
        let results = if has_staged_outputs { staged_results } else { results };
        for (places, results) in across.chunks(tile.run as usize).zip(results.chunks(tile.run as usize)) {
            self.store_outputs(builder, &places[0], results);
        }
    }

    /// Puts what each staged load gives into workgroup memory. All loads come first, and those of the `computed`
    /// positions' own elements with them, so that they are on their way together.
    fn stage_loads(&self, builder: &mut Builder, computed: &[Place], staged: &[Place], tile: Tile) -> Vec<Staged> {
        let load = |builder: &mut Builder, place: &Place, accesses: &[Access]| -> Vec<Vec<Value>> {
            let mut instance = self.accesses.at(builder, &place.position);
            let results = |access: &Access| {
                instance.instruction(builder, access.instruction, &mut |_, _, _| None);
                instance.of_all(builder, &access.instruction.results)
            };
            accesses.iter().map(results).collect()
        };
        if self.direction == Direction::Across {
            let own: Vec<Access> = self.accesses.list.iter().copied().filter(|access| access.is_own()).collect();
            for place in computed {
                load(builder, place, &own);
            }
        }
        let loaded: Vec<_> = staged.iter().map(|place| load(builder, place, &self.loads)).collect();
        let arrays: Vec<Staged> =
            self.loads.iter().map(|load| Staged::new(builder, self.map, &load.instruction.results, tile)).collect();
        for (place, loaded) in staged.iter().zip(&loaded) {
            for (array, values) in arrays.iter().zip(loaded) {
                array.write(builder, place, values);
            }
        }
        if !arrays.is_empty() {
            builder.barrier();
        }
        arrays
    }

    /// Copies the function for one position, without its staged stores. Returns its results, and the `wanted` values.
    fn compute(
        &self,
        builder: &mut Builder,
        place: &Place,
        loads: &[Staged],
        wanted: &[Value],
    ) -> (Vec<Value>, Vec<Value>) {
        let mut instance = Instance::new(builder, &self.map.function, &place.position);
        let results = instance.block(builder, &self.map.function.body, &mut |builder, instruction, args| {
            if let Op::Store { .. } = instruction.op {
                if !self.stores.iter().any(|store| store.is(instruction)) {
                    builder.store_if(place.exists, &instruction.op, args);
                }
                return Some(Values::new());
            }
            let number = self.loads.iter().position(|load| load.is(instruction))?;
            Some(loads[number].read(builder, place).into())
        });
        (results, instance.of_all(builder, wanted))
    }

    /// Stores the results of one position, or of the four from `first` on.
    fn store_outputs(&self, builder: &mut Builder, first: &Place, results: &[Vec<Value>]) {
        if let [only] = results {
            return builder.store_outputs(&self.map.outputs, first.exists, first.number, only);
        }
        let (quad, _) = builder.divide(first.number, QUAD);
        builder.store_output_quads(&self.map.outputs, first.exists, quad, results);
    }
}
