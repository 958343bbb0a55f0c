"""What a STEP file hides, and the colours that it gives to single instances.

OpenCASCADE drops the entries of these lists that it does not expect, such as the path to an instance as CATIA and NX
write it. So the lists are read from the text, and only their entries are looked up in its model.
"""

import mmap
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from OCP.Quantity import Quantity_Color
from OCP.StepBasic import StepBasic_ProductDefinition
from OCP.STEPCAFControl import STEPCAFControl_Reader
from OCP.STEPConstruct import STEPConstruct_Styles, STEPConstruct_Tool
from OCP.StepRepr import (
    StepRepr_NextAssemblyUsageOccurrence,
    StepRepr_ProductDefinitionShape,
    StepRepr_Representation,
    StepRepr_RepresentationRelationship,
    StepRepr_SpecifiedHigherUsageOccurrence,
)
from OCP.StepShape import StepShape_ContextDependentShapeRepresentation, StepShape_ShapeDefinitionRepresentation
from OCP.StepVisual import (
    StepVisual_Colour,
    StepVisual_CurveStyle,
    StepVisual_PointStyle,
    StepVisual_PresentationStyleByContext,
    StepVisual_StyledItem,
)
from OCP.XCAFDoc import XCAFDoc_DocumentTool, XCAFDoc_ShapeTool
from OCP.XSControl import XSControl_Utils

from .occ_faces import Colour, faces_of, rgb
from .occ_labels import address, referred
from .occ_products import Override

_HIDING, _LAYER = b"INVISIBILITY", b"PRESENTATION_LAYER_ASSIGNMENT"
_BY_PATH, _BY_CONTEXT = b"CONTEXT_DEPENDENT_OVER_RIDING_STYLED_ITEM", b"PRESENTATION_STYLE_BY_CONTEXT"
_KINDS = b"|".join((_HIDING, _LAYER, _BY_PATH, _BY_CONTEXT))
_RECORD = re.compile(rb"#(\d+)\s*=\s*(" + _KINDS + rb")\s*\(((?:'[^']*+'|[^;']++)*+);")


class StepFile:
    """One file of an assembly, after its transfer into the document."""

    def __init__(self, path: str, session: Any, reader: Any, document: Any) -> None:
        self.path, self.session, self._reader = path, session, reader
        self._shapes = XCAFDoc_DocumentTool.ShapeTool_s(document.Main())

    def overrides(self) -> Iterator[Override]:
        by_context = [self._entities.get(number) for number in self._lists[_BY_CONTEXT]]
        styled = [self._entities.get(number) for number in self._lists[_BY_PATH]]
        for item in (*(user for style in by_context for user in self.users(style, StepVisual_StyledItem)), *styled):
            if isinstance(item, StepVisual_StyledItem) and (colour := self._colour(_styles(item))):
                yield from self._override(item, colour)
        hidden = {number for numbers in self._lists[_HIDING].values() for number in numbers}
        layers = self._lists[_LAYER]
        on_shown = {number for layer, numbers in layers.items() if layer not in hidden for number in numbers}
        hidden |= {number for layer in hidden & layers.keys() for number in layers[layer]} - on_shown
        for number in sorted(hidden - layers.keys()):
            yield from self._override(self._entities.get(number), None)

    def shape(self, entity: Any) -> Any:
        binder = entity and self.session.TransferReader().TransientProcess().Find(entity)
        return shape if binder and not (shape := XSControl_Utils().BinderShape(binder)).IsNull() else None

    def label(self, shape: Any) -> Any:
        return self._labels.Find(shape) if shape is not None and self._labels.IsBound(shape) else None

    def users(self, entity: Any, kind: type) -> list[Any]:
        return [user for user in _listed(self._graph.Sharings(entity)) if isinstance(user, kind)] if entity else []

    @cached_property
    def _labels(self) -> Any:
        return self._reader.GetShapeLabelMap()

    @cached_property
    def _graph(self) -> Any:
        return self.session.Graph()

    @cached_property
    def _tool(self) -> Any:
        return STEPConstruct_Tool(self.session)

    @cached_property
    def _lists(self) -> dict[bytes, dict[int, list[int]]]:
        """By kind and number of the record, the numbers in its last list."""
        lists: dict[bytes, dict[int, list[int]]] = {kind: {} for kind in _KINDS.split(b"|")}
        with open(self.path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
            if any(text.find(kind) >= 0 for kind in (_HIDING, _BY_PATH, _BY_CONTEXT)):  # far quicker than the pattern
                for number, kind, fields in _RECORD.findall(text):
                    lists[kind][int(number)] = list(map(int, re.findall(rb"#(\d+)", fields.rpartition(b"(")[2])))
        return lists

    @cached_property
    def _entities(self) -> dict[int, Any]:
        lists, model = self._lists, self.session.Model()
        wanted = {n for records in lists.values() for number, listed in records.items() for n in (number, *listed)}
        entities = map(model.Value, range(1, model.NbEntities() + 1))
        return {number: entity for entity in entities if (number := model.IdentLabel(entity)) in wanted}

    def _override(self, entity: Any, colour: Colour | None) -> Iterator[Override]:
        """For a styled item, a piece of geometry or a representation. Nothing, if it concerns no surface."""
        item, contexts, path = entity, [], None
        if isinstance(entity, StepVisual_StyledItem):
            item, path = entity.ItemAP242().Value(), self._lists[_BY_PATH].get(self.session.Model().IdentLabel(entity))
            by_context = [s for s in _styles(entity) if isinstance(s, StepVisual_PresentationStyleByContext)]
            contexts = [*map(self._entities.get, path)] if path else [s.StyleContext().Value() for s in by_context]
        found = [self._labels_of(context) for context in contexts]
        if not all(found):  # such as a saved view
            return
        labels, faces = [label for some in found for label in some], None
        if not labels or (path and not isinstance(item, StepRepr_Representation)):
            if whole := self._labels_of(item):
                labels += whole
            elif (shape := self.shape(item)) is None or not (faces := frozenset(map(hash, faces_of(shape)))):
                return
        is_default = not path and bool(labels) and XCAFDoc_ShapeTool.IsAssembly_s(referred(labels[-1]))
        yield Override(frozenset(map(address, labels)), faces, colour, is_default)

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
            case StepShape_ContextDependentShapeRepresentation():
                return self._labels_of(entity.RepresentedProductRelation())
            case StepRepr_RepresentationRelationship():
                uses = self.users(entity, StepShape_ContextDependentShapeRepresentation)
                return self._labels_of(uses[0]) if uses else []
            case StepRepr_Representation() if links := self.users(entity, StepShape_ShapeDefinitionRepresentation):
                owner = links[0].Definition().Value()
                if isinstance(owner, StepRepr_ProductDefinitionShape):
                    return self._labels_of(owner)
        label = self.label(self.shape(entity))
        is_whole = label and (isinstance(entity, StepBasic_ProductDefinition) or XCAFDoc_ShapeTool.IsComponent_s(label))
        return [label] if is_whole else []

    def _colour(self, styles: list[Any]) -> Colour | None:
        """The first colour of a surface below these styles."""
        for style in styles:
            if isinstance(style, StepVisual_Colour):
                colour = Quantity_Color()
                return rgb(colour) if STEPConstruct_Styles.DecodeColor_s(style, colour) else None
            is_other = isinstance(style, StepVisual_CurveStyle | StepVisual_PointStyle | StepRepr_Representation)
            if not is_other and (found := self._colour(_listed(self._graph.Shareds(style)))):
                return found
        return None


def _styles(item: Any) -> list[Any]:
    return [style for number in range(1, item.NbStyles() + 1) if (style := item.StylesValue(number))]


def _listed(iterator: Any) -> list[Any]:
    found = []
    iterator.Start()
    while iterator.More():
        found.append(iterator.Value())
        iterator.Next()
    return found
