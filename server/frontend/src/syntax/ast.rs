//! The syntax tree that the lowering reads. Names are not yet resolved.

/// A range of tokens, both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct At {
    pub first: u32,
    pub last: u32,
}

/// Code that Breachpoint cannot lower. The compiler may or may not accept it.
#[derive(Clone, Debug)]
pub struct Unsupported {
    pub at: At,
    pub reason: String,
}

pub type Result<T> = std::result::Result<T, Box<Unsupported>>;

impl At {
    pub fn token(index: u32) -> At {
        At { first: index, last: index }
    }

    pub fn unsupported<T>(self, reason: impl Into<String>) -> Result<T> {
        Err(Box::new(Unsupported { at: self, reason: reason.into() }))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Word<'a> {
    pub text: &'a str,
    pub at: At,
}

pub struct Expr<'a> {
    pub kind: ExprKind<'a>,
    pub at: At,
}

pub enum ExprKind<'a> {
    Name(&'a str),
    Number(&'a str),
    Character,
    /// Adjacent string literals.
    String,
    LabelAddress(&'a str),
    Prefix(&'a str, Box<Expr<'a>>),
    Postfix(&'a str, Box<Expr<'a>>),
    /// The comma too.
    Binary(&'a str, Box<Expr<'a>>, Box<Expr<'a>>),
    /// The operator is without its `=`, and so empty for a plain assignment.
    Assign(&'a str, Box<Expr<'a>>, Box<Expr<'a>>),
    Conditional(Box<Expr<'a>>, Option<Box<Expr<'a>>>, Box<Expr<'a>>),
    Cast(Box<TypeName<'a>>, Box<Expr<'a>>),
    Literal(Box<TypeName<'a>>, Box<Initializer<'a>>),
    /// The operand of `sizeof`, `typeof` or a builtin.
    Type(Box<TypeName<'a>>),
    Call(Box<Expr<'a>>, Vec<Expr<'a>>),
    Index(Box<Expr<'a>>, Box<Expr<'a>>),
    Member {
        base: Box<Expr<'a>>,
        name: &'a str,
        arrow: bool,
    },
    Block(Vec<Stmt<'a>>),
}

pub enum Initializer<'a> {
    Expr(Expr<'a>),
    List(Vec<Element<'a>>, At),
}

pub struct Element<'a> {
    pub designators: Vec<Designator<'a>>,
    pub value: Initializer<'a>,
}

pub enum Designator<'a> {
    Member(Word<'a>),
    Range(Expr<'a>, Option<Expr<'a>>),
}

pub struct Attribute<'a> {
    pub name: &'a str,
    pub argument: Option<Expr<'a>>,
}

pub struct Specifiers<'a> {
    pub at: At,
    pub keywords: Vec<&'a str>,
    /// The typedef name or the tag.
    pub name: Option<&'a str>,
    /// The operand of `typeof` or `_Atomic`, or the type under an enum.
    pub operand: Option<Box<Expr<'a>>>,
    pub members: Option<Members<'a>>,
    pub attributes: Vec<Attribute<'a>>,
    pub type_attributes: Vec<Attribute<'a>>,
}

pub enum Members<'a> {
    Record(Vec<Declaration<'a>>),
    Enum(Vec<(Word<'a>, Option<Expr<'a>>)>),
}

#[derive(Default)]
pub struct Declarator<'a> {
    pub name: Option<Word<'a>>,
    /// In the order in which they apply to the specifiers' type.
    pub steps: Vec<Step<'a>>,
    pub attributes: Vec<Attribute<'a>>,
    pub width: Option<Expr<'a>>,
    pub initializer: Option<Initializer<'a>>,
}

pub enum Step<'a> {
    Pointer { is_const: bool, is_volatile: bool, is_atomic: bool },
    Array(Option<Expr<'a>>),
    Function { parameters: Vec<TypeName<'a>>, variadic: bool },
}

/// A type name or a parameter.
pub struct TypeName<'a> {
    pub specifiers: Specifiers<'a>,
    pub declarator: Declarator<'a>,
}

pub struct Declaration<'a> {
    pub at: At,
    pub specifiers: Specifiers<'a>,
    /// Never empty: `struct s;` has one with no name.
    pub declarators: Vec<Declarator<'a>>,
}

pub struct Stmt<'a> {
    pub kind: StmtKind<'a>,
    pub at: At,
}

pub enum StmtKind<'a> {
    Empty,
    Expr(Expr<'a>),
    Declaration(Box<Declaration<'a>>),
    Block(Vec<Stmt<'a>>),
    If(Expr<'a>, Box<Stmt<'a>>, Option<Box<Stmt<'a>>>),
    Loop(Box<Loop<'a>>),
    Switch(Expr<'a>, Box<Stmt<'a>>),
    Case(Expr<'a>, Option<Expr<'a>>, Box<Stmt<'a>>),
    /// `default` too.
    Label(&'a str, Box<Stmt<'a>>),
    LocalLabels,
    Goto(&'a str),
    ComputedGoto(Expr<'a>),
    Break,
    Continue,
    Return(Option<Expr<'a>>),
    /// With its operands, if it is for another machine.
    Asm(Vec<Expr<'a>>),
}

pub struct Loop<'a> {
    pub start: Option<Stmt<'a>>,
    pub condition: Option<Expr<'a>>,
    pub step: Option<Expr<'a>>,
    pub body: Stmt<'a>,
    pub tests_first: bool,
}

impl Specifiers<'_> {
    pub fn has(&self, keyword: &str) -> bool {
        self.keywords.contains(&keyword)
    }

    /// Whether nothing at all is written, as in an old-style parameter list.
    pub fn is_absent(&self) -> bool {
        self.keywords.is_empty() && self.name.is_none() && self.operand.is_none()
    }
}
