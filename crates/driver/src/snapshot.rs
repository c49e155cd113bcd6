//! All of a program's data between two executions.

use cgis_exec::Result;
use cgis_ir::{Access, Program, Target};

use crate::array::Array;
use crate::{Driver, target};

/// All that decides what further executions give.
pub struct Snapshot {
    /// The value of each of the [`targets`].
    pub data: Vec<(Target, Array)>,
    /// The names of the scalars' leaves that only the device had. What is computed from those is computed there, and
    /// may be rounded otherwise than on the host.
    pub on_device: Vec<String>,
}

/// The named sizes, and all data that outlasts an execution.
pub fn targets(program: &Program) -> Vec<Target> {
    let sizes = program.named_sizes().map(Target::Size);
    sizes.chain(target::globals(program, |access| access != Access::Hidden)).collect()
}

impl Driver {
    /// Reads all data.
    pub fn snapshot(&mut self) -> Result<Snapshot> {
        let on_device = self.session.scalars_on_device();
        let data = self.observe(|driver| {
            let targets = targets(driver.program()).into_iter();
            targets.map(|target| driver.read_array(&target).map(|array| (target, array))).collect()
        })?;
        Ok(Snapshot { data, on_device })
    }

    /// Puts all data back as it was.
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<()> {
        for (target, array) in snapshot.data.iter().filter(|(target, _)| !matches!(target, Target::Size(_))) {
            self.write(target, &array.bytes)?;
        }
        self.leave_on_device(&snapshot.on_device)
    }

    /// Lets `read` read data between two executions, without changing where later ones compute their scalars.
    pub fn observe<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let on_device = self.session.scalars_on_device();
        let value = read(self)?;
        self.leave_on_device(&on_device).map(|()| value)
    }

    /// Makes it as if the device had computed these leaves of scalars. See [`Snapshot::on_device`].
    pub fn leave_on_device(&mut self, names: &[String]) -> Result<()> {
        if names.is_empty() { Ok(()) } else { self.with_session(|session| session.leave_on_device(names)) }
    }
}
