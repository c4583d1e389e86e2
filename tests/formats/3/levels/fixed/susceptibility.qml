<qgis version="3.22" styleCategories="Symbology">
  <pipe>
    <rasterrenderer type="paletted" band="1" opacity="1">
      <colorPalette>
        <paletteEntry value="1" color="#008000" alpha="255" label="baja: equivalent slope under 3°" />
        <paletteEntry value="2" color="#ffff00" alpha="255" label="media: equivalent slope 3° to 10.6°" />
        <paletteEntry value="3" color="#ff0000" alpha="255" label="alta: equivalent slope from 10.6°" />
      </colorPalette>
    </rasterrenderer>
  </pipe>
</qgis>