# /// script
# dependencies = ["SQLAlchemy==2.1.10"]
# ///
from sqlalchemy import create_engine, func, select
from sqlalchemy.orm import Mapped, Session, declarative_base, mapped_column


class Item(declarative_base()):
    __tablename__ = "items"
    name: Mapped[str] = mapped_column(primary_key=True)
    count: Mapped[int]


engine = create_engine("sqlite:///stock.db")
Item.metadata.create_all(engine)
with Session(engine) as session:
    session.add_all([Item(name="bolt", count=12), Item(name="nut", count=30), Item(name="hinge", count=4)])
    session.commit()
    print([item.name for item in session.scalars(select(Item).where(Item.count > 5).order_by(Item.name))])
    print(session.scalar(select(func.sum(Item.count))))
