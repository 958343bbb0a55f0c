"""What a STEP file hides, and the colours that it gives to single instances.

OpenCASCADE drops the entries of these lists that it does not expect, such as the path to an instance as CATIA and NX
write it. So the lists are read from the text, and only their entries are looked up in its model. That is done without
its graph of entities, since its Python binding passes none to a function that takes any kind.
"""

import mmap
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from OCP.Quantity import Quantity_Color
from OCP.StepBasic import StepBasic_ProductDefinition
from OCP.STEPCAFControl import STEPCAFControl_Reader
from OCP.STEPConstruct import STEPConstruct, STEPConstruct_Styles, STEPConstruct_ValidationProps
from OCP.StepRepr import (
    StepRepr_MappedItem,
    StepRepr_NextAssemblyUsageOccurrence,
    StepRepr_ProductDefinitionShape,
    StepRepr_Representation,
    StepRepr_RepresentationItem,
    StepRepr_SpecifiedHigherUsageOccurrence,
)
from OCP.StepShape import StepShape_ContextDependentShapeRepresentation, StepShape_ShapeDefinitionRepresentation
from OCP.StepVisual import StepVisual_PresentationStyleByContext, StepVisual_StyledItem
from OCP.XCAFDoc import XCAFDoc_DocumentTool, XCAFDoc_ShapeTool

from .occ_faces import Colour, faces_of, rgb, walked
from .occ_labels import BadFileError, address, referred
from .occ_products import Override

_HIDING, _LAYER = b"INVISIBILITY", b"PRESENTATION_LAYER_ASSIGNMENT"
_BY_PATH, _BY_CONTEXT = b"CONTEXT_DEPENDENT_OVER_RIDING_STYLED_ITEM", b"PRESENTATION_STYLE_BY_CONTEXT"
_TEXT = rb"'[^']*+'|/\*.*?\*/"
_LISTING = rb"(%b)\s*\(((?:%b|[^;'/]++)*+);" % (b"|".join((_HIDING, _LAYER, _BY_PATH)), _TEXT)
_RECORD = re.compile(rb"%b|#(\d++)\s*+=\s*+(?:%b)?" % (_TEXT, _LISTING), re.DOTALL)


class StepFile:
    """One file of an assembly, after its transfer into the document."""

    def __init__(self, path: str, session: Any, reader: Any, document: Any) -> None:
        self.path, self.session, self._reader = path, session, reader
        self._shapes = XCAFDoc_DocumentTool.ShapeTool_s(document.Main())
        self._tool = STEPConstruct_ValidationProps(session)

    def overrides(self) -> Iterator[Override]:
        with open(self.path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
            has_lists = text.find(_HIDING) >= 0 or text.find(_BY_PATH) >= 0
            lists = self._lists(text if has_lists else b"")
            styled = self.entities(StepVisual_StyledItem) if text.find(_BY_CONTEXT) >= 0 else []
        paths, layers = lists[_BY_PATH], lists[_LAYER]
        for item in dict.fromkeys([*filter(_contexts, styled), *paths]):
            if colour := _colour(item):
                yield from self._override(item, paths.get(item), colour)
        hidden = dict.fromkeys(item for items in lists[_HIDING].values() for item in items)
        on_shown = {item for layer, items in layers.items() if layer not in hidden for item in items}
        on_hidden = [item for layer in hidden for item in layers.get(layer, ()) if item not in on_shown]
        for item in (*hidden, *on_hidden):
            yield from self._override(item, paths.get(item), None)

    def entities(self, kind: Any) -> list[Any]:
        iterator = self.session.Model().Entities().Typed(kind.get_type_descriptor_s())
        iterator.Start()
        return list(walked(iterator))

    def shape(self, entity: Any) -> Any:
        """Of a product definition or a piece of geometry; None if it has none."""
        if isinstance(entity, StepBasic_ProductDefinition):
            shape = self._tool.GetPropShape(entity)
        elif isinstance(entity, StepRepr_RepresentationItem):
            shape = STEPConstruct.FindShape_s(self._tool.TransientProcess(), entity)
        else:
            return None
        return None if shape.IsNull() else shape

    def label(self, shape: Any) -> Any:
        return self._labels.Find(shape) if shape is not None and self._labels.IsBound(shape) else None

    @cached_property
    def _labels(self) -> Any:
        return self._reader.GetShapeLabelMap()

    @cached_property
    def _owners(self) -> dict[Any, Any]:
        """For a representation, or a relation of two, the shape of the product or instance that it describes."""
        links = self.entities(StepShape_ShapeDefinitionRepresentation)
        uses = self.entities(StepShape_ContextDependentShapeRepresentation)
        owners = {link.UsedRepresentation(): link.Definition().Value() for link in links}
        owners |= {key: use.RepresentedProductRelation() for use in uses for key in (use, use.RepresentationRelation())}
        return {key: owner for key, owner in owners.items() if isinstance(owner, StepRepr_ProductDefinitionShape)}

    def _lists(self, text: Any) -> dict[bytes, dict[Any, list[Any]]]:
        """By kind and entity, the entities in its last list. The model has them in the order of the text."""
        model, ranks, records = self.session.Model(), dict[int, int](), []
        for record in _RECORD.finditer(text):
            if record[1]:
                ranks[int(record[1])] = len(ranks) + 1
                if record[2]:
                    records.append((record[2], [record[1], *re.findall(rb"#(\d+)", record[3].rpartition(b"(")[2])]))
        if records and len(ranks) != model.NbEntities():
            raise BadFileError("is damaged: its entities are not numbered one by one. Export it again.")
        lists: dict[bytes, dict[Any, list[Any]]] = {_HIDING: {}, _LAYER: {}, _BY_PATH: {}}
        for kind, numbers in records:
            entity, *entries = (model.Value(ranks[number]) for number in map(int, numbers) if number in ranks)
            lists[kind][entity] = entries
        return lists

    def _override(self, entity: Any, path: list[Any] | None, colour: Colour | None) -> Iterator[Override]:
        """For a styled item, a piece of geometry or a representation. Nothing, if it concerns no surface."""
        is_styled = isinstance(entity, StepVisual_StyledItem)
        item = entity.ItemAP242().Value() if is_styled else entity
        found = [self._labels_of(context) for context in path or (_contexts(entity) if is_styled else ())]
        if not all(found):  # such as a saved view
            return
        labels, faces = [label for some in found for label in some], None
        if not labels or (path and not isinstance(item, StepRepr_Representation)):
            if whole := self._labels_of(item):
                labels += whole
            elif not (faces := self._faces(item)):
                return
        is_default = not path and bool(labels) and XCAFDoc_ShapeTool.IsAssembly_s(referred(labels[-1]))
        yield Override(frozenset(map(address, labels)), faces, colour, is_default)

    def _faces(self, item: Any) -> frozenset[int]:
        items = _listed(item.NbItems(), item.ItemsValue) if isinstance(item, StepRepr_Representation) else [item]
        return frozenset(hash(face) for s in map(self.shape, items) if s is not None for face in faces_of(s))

    def _labels_of(self, entity: Any) -> list[Any]:
        """Of the product, the instance or the chain of instances that the entity stands for."""
        match entity:
            case StepRepr_SpecifiedHigherUsageOccurrence():
                return [*self._labels_of(entity.UpperUsage()), *self._labels_of(entity.NextUsage())]
            case StepRepr_NextAssemblyUsageOccurrence():
                label = STEPCAFControl_Reader.FindInstance_s(entity, self._shapes, self._tool, self._labels)
                return [] if label.IsNull() else [label]
            case StepRepr_ProductDefinitionShape():
                return self._labels_of(entity.Definition().Value())
            case StepBasic_ProductDefinition() | StepRepr_MappedItem():
                return [label] if (label := self.label(self.shape(entity))) else []
        return self._labels_of(self._owners[entity]) if entity in self._owners else []


def _listed(count: int, value: Any) -> list[Any]:
    return [entry for number in range(1, count + 1) if (entry := value(number))]


def _styles(entity: Any) -> list[Any]:
    return _listed(entity.NbStyles(), entity.StylesValue)


def _contexts(item: Any) -> list[Any]:
    return [s.StyleContext().Value() for s in _styles(item) if isinstance(s, StepVisual_PresentationStyleByContext)]


def _colour(item: Any) -> Colour | None:
    """Of a styled item's surface."""
    styles = [style for assignment in _styles(item) for style in _styles(assignment)]
    for side in (usage.Style() for style in styles if (usage := style.SurfaceStyleUsage())):
        for element in _styles(side):
            found = [rendering.SurfaceColour()] if (rendering := element.SurfaceStyleRendering()) else []
            if (filled := element.SurfaceStyleFillArea()) and (area := filled.FillArea()):
                fills = _listed(area.NbFillStyles(), area.FillStylesValue)
                found = [plain.FillColour() for fill in fills if (plain := fill.FillAreaStyleColour())]
            if found and STEPConstruct_Styles.DecodeColor_s(found[0], colour := Quantity_Color()):
                return rgb(colour)
    return None
