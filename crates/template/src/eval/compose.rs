//! Templates made of several files: `include`, `import`, `extends` and `block`.

use std::path::PathBuf;
use std::rc::{Rc, Weak};

use refit_value::Text;

use super::frame::Run;
use super::special::Attributes;
use super::{Evaluator, File, Frame, Output, Special};
use crate::context::Context;
use crate::object::Object;
use crate::syntax::tree::{Expression, Imported};
use crate::{Result, files};

/// One definition of a block, as `super` and `self.NAME` refer to it.
pub struct BlockReference {
    frame: Weak<Frame>,
    index: usize,
}

impl Evaluator<'_> {
    /// Runs the file of this frame, and then the one that it extends, if any.
    pub fn run_template(&self, output: &mut Output) -> Result<()> {
        let run = &self.frame.run;
        self.cx.descend().and(self.cx.spend(1))?;
        let before = run.file.template.extends.then(|| output.clone());
        self.run(&run.file.template.body, output)?;
        let Some(parent) = run.parent.take() else { return Ok(()) };
        *output = before.unwrap_or_default();
        let mut inherited = Run::new(parent, run.folder.clone());
        inherited.blocks.splice(..0, run.blocks.iter().cloned());
        Self { cx: self.cx, frame: Frame::top(inherited, Some(&self.frame)) }.run_template(output)
    }

    pub fn extend(&self, name: &Expression) -> Result<()> {
        self.frame.run.parent.replace(self.load(name, false)?);
        Ok(())
    }

    pub fn block(&self, name: &Text, output: &mut Output) -> Result<()> {
        match self.block_after(name, 0).filter(|_| self.frame.run.parent.borrow().is_none()) {
            Some(block) => output.print(self.cx, block.render(self.cx)?),
            None => Ok(()),
        }
    }

    /// `self`, whose attributes render blocks.
    pub fn block_references(&self) -> Object {
        Object::dict(
            self.frame
                .run
                .blocks
                .iter()
                .filter_map(|(name, ..)| Some((name, Special::Block(self.block_after(name, 0)?)))),
        )
    }

    fn block_after(&self, name: &Text, skipped: usize) -> Option<BlockReference> {
        let mut blocks = self.frame.run.blocks.iter().enumerate().skip(skipped);
        let (index, _) = blocks.find(|(_, (known, ..))| known == name)?;
        Some(BlockReference { frame: Rc::downgrade(&self.frame), index })
    }

    pub fn include(
        &self,
        name: &Expression,
        ignore_missing: bool,
        with_context: bool,
        output: &mut Output,
    ) -> Result<()> {
        match self.load(name, ignore_missing)? {
            Some(file) => self.enter(file, with_context).run_template(output),
            None => Ok(()),
        }
    }

    pub fn import(&self, name: &Expression, imported: &Imported, with_context: bool) -> Result<()> {
        let Some(file) = self.load(name, false)? else { return Ok(()) };
        let inner = self.enter(file, with_context);
        inner.run_template(&mut Output::default())?;
        let exported = inner.frame.bound().into_iter().filter(|(name, _)| !name.starts_with('_'));
        let module = Object::from(Special::Namespace(exported.collect::<Attributes>().into()));
        match imported {
            Imported::Module(alias) => self.frame.set(alias, module),
            Imported::Names(names) => {
                for (name, alias) in names {
                    self.frame.set(alias, module.attribute(self.cx, name));
                }
            }
        }
        Ok(())
    }

    fn enter(&self, file: File, with_context: bool) -> Self {
        let run =
            Run { sees_variables: with_context, ..Run::new(file, self.frame.run.folder.clone()) };
        Self { cx: self.cx, frame: Frame::top(run, with_context.then_some(&self.frame)) }
    }

    /// Loads the named file, or the first of a list of names that exists.
    fn load(&self, name: &Expression, may_be_missing: bool) -> Result<Option<File>> {
        let names = self.evaluate(name)?.to_value(self.cx)?;
        let folders = self.folders();
        let found = names.one_or_many().iter().map(ToString::to_string).find_map(|name| {
            // As in Jinja, a name cannot lead out of the folders that are searched.
            let inside = name.trim_start_matches('/');
            let mut paths = folders.iter().map(|folder| folder.join(inside));
            paths.find(|path| {
                files::exists(self.cx, path)
                    && path.is_file()
                    && inside.split('/').all(|part| part != "..")
            })
        });
        self.cx.spend(100)?;
        match found {
            Some(path) => {
                files::load(self.cx, &path, &self.frame.run.file.template.syntax).map(Some)
            }
            None if may_be_missing => Ok(None),
            None => Err(invalid!("the template {} was not found in {folders:?}", names.repr())),
        }
    }

    fn folders(&self) -> Vec<PathBuf> {
        let folders = files::search_path(self.cx).into_iter().chain(self.frame.run.folder.clone());
        folders.flat_map(|folder| [folder.join("templates"), folder]).collect()
    }
}

impl BlockReference {
    pub fn render(&self, cx: Context<'_>) -> Result<Object> {
        let gone = || invalid!("the block's template has finished");
        let outer = Evaluator { cx, frame: self.frame.upgrade().ok_or_else(gone)? };
        let run = &outer.frame.run;
        let (name, body, file) = run.blocks.get(self.index).ok_or_else(gone)?;
        let own = Run { blocks: run.blocks.clone(), ..Run::new(file.clone(), run.folder.clone()) };
        let inner = Evaluator { cx, frame: Frame::top(own, Some(&outer.frame)) };
        let inherited = match outer.block_after(name, self.index + 1) {
            Some(block) => Special::Block(block).into(),
            None => Object::undefined(format!("there is no parent block called '{name}'")),
        };
        inner.frame.set(&"super".into(), inherited);
        inner.capture(body)
    }
}
